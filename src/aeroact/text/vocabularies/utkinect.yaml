# Model-written descriptions of UTKinect's classes.
walk:
  whole: A person walks.
  head: The head and trunk stay upright.
  arms: The arms swing at the sides.
  legs: The legs step in turn.
  mirror: same
sit_down:
  whole: A person lowers themselves onto a seat.
  head: The trunk leans forward and sinks.
  arms: The arms hang at the sides.
  legs: The knees bend to a right angle.
  mirror: same
stand_up:
  whole: A person rises from a seat.
  head: The trunk leans forward and rises.
  arms: The arms push off the thighs.
  legs: The bent knees straighten.
  mirror: same
pick_up:
  whole: A person bends down and lifts something from the floor.
  head: The trunk folds forward and rises.
  arms: One arm reaches to the floor.
  legs: The knees bend and straighten.
  mirror: same
carry:
  whole: A person walks while holding something.
  head: The trunk stays upright.
  arms: The arms stay bent round the load.
  legs: The legs step in turn.
  mirror: same
throw:
  whole: A person throws something forward.
  head: The trunk leans into the throw.
  arms: One arm draws back and swings quickly forward.
  legs: One foot may step forward.
  mirror: same
push:
  whole: A person pushes something away.
  head: The trunk leans forward.
  arms: One arm straightens forward from the chest.
  legs: The legs keep still.
  mirror: same
pull:
  whole: A person pulls something closer.
  head: The trunk leans back.
  arms: One outstretched arm draws in to the chest.
  legs: The legs keep still.
  mirror: same
wave_hands:
  whole: A person waves both arms.
  head: The head and trunk stay upright.
  arms: Both arms swing from side to side overhead.
  legs: The legs keep still.
  mirror: same
clap_hands:
  whole: A person claps their hands.
  head: The head and trunk stay upright.
  arms: The hands strike together repeatedly before the chest.
  legs: The legs keep still.
  mirror: same
