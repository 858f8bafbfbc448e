# Model-written descriptions of the six NATOPS signals in the UEA archive, ordered by class number.
i_have_command:
  whole: A deck handler holds up one open hand.
  head: The head and trunk stay upright, facing the aircraft.
  left_arm: The left arm hangs at the side.
  right_arm: The right hand rises above the shoulder, palm forward.
  legs: The legs stand still.
all_clear:
  whole: A deck handler holds up one hand with the thumb up.
  head: The head and trunk stay upright, facing the aircraft.
  left_arm: The left arm hangs at the side.
  right_arm: The right hand lifts with the thumb pointing up.
  legs: The legs stand still.
not_clear:
  whole: A deck handler holds out one hand with the thumb down.
  head: The head and trunk stay upright, facing the aircraft.
  left_arm: The left arm hangs at the side.
  right_arm: The right arm is held out with the thumb pointing down.
  legs: The legs stand still.
spread_wings:
  whole: A deck handler opens both arms from a hug.
  head: The head and trunk stay upright, facing the aircraft.
  arms: The arm starts across the chest and swings out to the side.
  legs: The legs stand still.
fold_wings:
  whole: A deck handler closes both arms into a hug.
  head: The head and trunk stay upright, facing the aircraft.
  arms: The arm starts out to the side and sweeps across the chest.
  legs: The legs stand still.
lock_wings:
  whole: A deck handler strikes one elbow with the other palm.
  head: The head and trunk stay upright, facing the aircraft.
  left_arm: The left hand crosses to hit the right elbow.
  right_arm: The right forearm is held upright.
  legs: The legs stand still.
