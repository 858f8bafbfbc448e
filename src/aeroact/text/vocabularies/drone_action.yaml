# Model-written descriptions of Drone-Action's classes.
boxing:
  whole: A person throws punches.
  head: The trunk twists with each blow.
  arms: The fists guard the face and shoot out in turn.
  legs: The legs stand staggered.
clapping:
  whole: A person claps their hands.
  head: The head and trunk stay upright.
  arms: The hands strike together repeatedly before the chest.
  legs: The legs keep still.
hitting_bottle:
  whole: A person strikes with a bottle.
  head: The trunk leans into the blow.
  arms: One arm rises and chops down in a short arc.
  legs: One foot steps forward.
hitting_stick:
  whole: A person strikes with a stick.
  head: The trunk bends into the blow.
  arms: The arms swing a long stick down from overhead.
  legs: The legs stand wide.
jogging_f_b:
  whole: A person jogs towards or away from the camera.
  head: The trunk bobs, seen from the front or back.
  arms: The bent arms swing gently.
  legs: The knees lift in short, springy steps.
jogging_side:
  whole: A person jogs across the picture.
  head: The trunk bobs, seen from the side.
  arms: The bent arms swing gently.
  legs: The legs take short, springy strides.
kicking:
  whole: A person kicks forward.
  head: The trunk leans back.
  arms: The arms rise for balance.
  legs: One leg snaps up and out.
running_f_b:
  whole: A person runs towards or away from the camera.
  head: The trunk bounces, seen from the front or back.
  arms: The bent arms pump hard.
  legs: The knees lift high and fast.
running_side:
  whole: A person runs across the picture.
  head: The trunk leans forward, seen from the side.
  arms: The bent arms pump hard.
  legs: The legs take long, fast strides.
stabbing:
  whole: A person stabs with a knife.
  head: The trunk lunges.
  arms: One arm thrusts forward and draws back.
  legs: One foot steps forward.
walking_f_b:
  whole: A person walks towards or away from the camera.
  head: The trunk is upright, seen from the front or back.
  arms: The arms swing at the sides.
  legs: The legs step in turn with little lift.
walking_side:
  whole: A person walks across the picture.
  head: The trunk is upright, seen from the side.
  arms: The arms swing at the sides.
  legs: The legs open and close in even strides.
waving_hands:
  whole: A person waves both arms.
  head: The head and trunk stay upright.
  arms: Both arms swing from side to side overhead.
  legs: The legs keep still.
