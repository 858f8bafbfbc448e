# Model-written descriptions of actions in UCF's aerial sets.
carrying:
  whole: A person walks while holding something.
  head: The trunk stays upright.
  arms: The arms stay bent round the load.
  legs: The legs step in turn.
digging:
  whole: A person digs with a spade.
  head: The trunk stoops and rises.
  arms: Both hands drive a shaft down and heave it aside.
  legs: One foot presses down.
jogging:
  whole: A person jogs.
  head: The trunk bobs.
  arms: The bent arms swing gently.
  legs: The legs take short, springy strides.
opening_closing_trunk:
  whole: A person opens or shuts a car's boot.
  head: The trunk leans forward.
  arms: One arm lifts high or presses down.
  legs: The legs keep still.
picking_up:
  whole: A person bends down and lifts something from the floor.
  head: The trunk folds forward and rises.
  arms: One arm reaches to the floor.
  legs: The knees bend and straighten.
running:
  whole: A person runs.
  head: The trunk leans forward and bounces.
  arms: The bent arms pump.
  legs: The legs take long, quick strides.
standing:
  whole: A person stands still.
  head: The head and trunk stay upright.
  arms: The arms hang at the sides.
  legs: The legs keep still.
throwing:
  whole: A person throws something forward.
  head: The trunk leans into the throw.
  arms: One arm draws back and swings quickly forward.
  legs: One foot may step forward.
walking:
  whole: A person walks.
  head: The head and trunk stay upright.
  arms: The arms swing at the sides.
  legs: The legs step in turn.
waving:
  whole: A person waves in greeting.
  head: The head and trunk stay upright.
  arms: A raised hand swings from side to side.
  legs: The legs keep still.
