# Model-written descriptions of NW-UCLA's classes.
pick_up_with_one_hand:
  whole: A person bends down and lifts a small thing from the floor with one hand.
  head: The head and trunk dip forward, tilted to one side, and rise.
  arms: One arm reaches to the floor while the other stays by the body.
  legs: The knees bend a little and straighten.
  mirror: same
pick_up_with_two_hands:
  whole: A person bends down and lifts a box from the floor with both hands.
  head: The head and trunk dip squarely forward and rise.
  arms: Both arms reach down together and come up bent in front.
  legs: Both knees bend and straighten.
  mirror: same
drop_trash:
  whole: A person walks to a bin and lets something fall into it.
  head: The head looks down briefly over an upright trunk.
  arms: One arm reaches out low and opens the hand.
  legs: The legs take a few steps and pause.
  mirror: same
walk_around:
  whole: A person walks about the room with empty hands.
  head: The head and trunk stay upright and turn with the path.
  arms: The arms swing loosely at the sides.
  legs: The legs step in turn.
  mirror: same
sit_down:
  whole: A standing person lowers themselves onto a chair.
  head: The trunk leans forward, sinks and straightens.
  arms: The arms hang, or reach for the seat.
  legs: The knees bend to a right angle and stay so.
  mirror: same
stand_up:
  whole: A seated person rises to their feet.
  head: The trunk leans forward, rises and straightens.
  arms: The arms push off the thighs and hang down.
  legs: The bent knees straighten.
  mirror: same
donning:
  whole: A person puts on a jacket.
  head: The trunk twists from side to side.
  arms: Each arm in turn reaches out and back into a sleeve, then the hands meet in front.
  legs: The legs stand still.
  mirror: same
doffing:
  whole: A person takes off a jacket.
  head: The chest pushes forward and the shoulders shrug.
  arms: The hands open the front, then the arms slide down behind the back.
  legs: The legs stand still.
  mirror: same
throw:
  whole: A person throws something forward with one hand.
  head: The trunk turns and leans into the throw.
  arms: One arm rises behind the shoulder and swings quickly forward.
  legs: One foot may step forward.
  mirror: same
carry:
  whole: A person walks while holding a box in front of them.
  head: The trunk stays upright or leans slightly back.
  arms: Both arms stay bent in front and do not swing.
  legs: The legs step in turn.
  mirror: same
