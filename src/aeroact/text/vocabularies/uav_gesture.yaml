# Model-written descriptions of UAV-Gesture's classes. Left and right in their names are the pilot's.
all_clear:
  whole: A person raises the right hand with the thumb up.
  head: The head and trunk stay upright, facing the aircraft.
  left_arm: The left arm hangs at the side.
  right_arm: The right arm lifts to head height with the elbow bent.
  legs: The legs stand still.
  mirror: none
have_command:
  whole: A person holds up a hand to show that they are in command.
  head: The head and trunk stay upright, facing the aircraft.
  left_arm: The left arm hangs at the side.
  right_arm: The right arm is raised above the shoulder with the palm open.
  legs: The legs stand still.
  mirror: none
hover:
  whole: A person holds both arms straight out to the sides.
  head: The head and trunk stay upright, facing the aircraft.
  arms: The arm is level with the shoulder and keeps still.
  legs: The legs stand still.
  mirror: same
land:
  whole: A person crosses both arms low in front of the body.
  head: The head and trunk stay upright, facing the aircraft.
  arms: The straight arm points down and across the other.
  legs: The legs stand still.
  mirror: same
landing_direction:
  whole: A person points out where the aircraft is to land.
  head: The head and trunk turn towards the landing place.
  arms: The arms rise together and swing down to point one way.
  legs: The legs stand, or turn with the trunk.
  mirror: none
move_ahead:
  whole: A person beckons the aircraft with both arms.
  head: The head and trunk stay upright, facing the aircraft.
  arms: The forearm swings repeatedly up and back towards the head.
  legs: The legs stand still.
  mirror: same
move_downward:
  whole: A person beats both outstretched arms downwards.
  head: The head and trunk stay upright, facing the aircraft.
  arms: The straight arm swings repeatedly between level and the thigh.
  legs: The legs stand still.
  mirror: same
move_to_left:
  whole: A person holds out the right arm and swings the left towards it.
  head: The head and trunk stay upright, facing the aircraft.
  left_arm: The left arm swings repeatedly over the head.
  right_arm: The right arm is held out level.
  legs: The legs stand still.
  mirror: move_to_right
move_to_right:
  whole: A person holds out the left arm and swings the right towards it.
  head: The head and trunk stay upright, facing the aircraft.
  left_arm: The left arm is held out level.
  right_arm: The right arm swings repeatedly over the head.
  legs: The legs stand still.
  mirror: move_to_left
move_upward:
  whole: A person sweeps both outstretched arms upwards.
  head: The head and trunk stay upright, facing the aircraft.
  arms: The straight arm swings repeatedly between level and overhead.
  legs: The legs stand still.
  mirror: same
not_clear:
  whole: A person holds out the right hand with the thumb down.
  head: The head and trunk stay upright, facing the aircraft.
  left_arm: The left arm hangs at the side.
  right_arm: The right arm is held out from the body with the hand turned down.
  legs: The legs stand still.
  mirror: none
slow_down:
  whole: A person pats the air beside the hips with both hands.
  head: The head and trunk stay upright, facing the aircraft.
  arms: The lowered arm moves up and down in short strokes.
  legs: The legs stand still.
  mirror: same
wave_off:
  whole: A person waves both arms across each other above the head.
  head: The head and trunk stay upright, facing the aircraft.
  arms: The raised arm swings quickly from side to side overhead.
  legs: The legs stand still.
  mirror: same
