# Model-written descriptions of Penn Action's classes.
baseball_pitch:
  whole: A pitcher lifts one knee, strides far forward and whips the throwing arm over the shoulder.
  head: The head stays on the target while the trunk turns and bends forward.
  arms: One arm draws far back and whips overhead; the other points ahead and tucks in.
  legs: One knee rises high and strides out; the back leg pushes off and swings up.
  mirror: same
baseball_swing:
  whole: A batter stands side-on and swings a bat level across the chest with both hands.
  head: The head stays level while the trunk twists hard.
  arms: Both hands start by the rear shoulder and sweep level around the body.
  legs: The front foot takes a short step and the back foot pivots.
  mirror: same
bench_press:
  whole: A person lies on their back and pushes a barbell up from the chest.
  head: The head and spine lie flat and still.
  arms: The elbows bend to lower the bar, then straighten upwards.
  legs: The knees stay bent, with the feet planted.
  mirror: same
bowl:
  whole: A bowler walks up, swings the ball back and releases it low along the floor.
  head: The trunk leans further forward with each step.
  arms: One arm swings like a pendulum; the other is held out for balance.
  legs: The legs take a few steps and end in a deep sliding lunge.
  mirror: same
clean_and_jerk:
  whole: A lifter pulls a barbell from the floor to the shoulders, then drives it overhead.
  head: The bent back rises to upright, dips and rises again.
  arms: The arms hang straight, fold at the shoulders, then lock overhead.
  legs: The legs squat deeply, stand, then split front and back.
  mirror: same
golf_swing:
  whole: A golfer winds a club behind one shoulder and swings it down through the ball and up behind the other.
  head: The head looks down and keeps still while the bent trunk coils.
  arms: Both hands stay together and trace a large tilted circle.
  legs: The feet stay apart, and the back heel lifts at the finish.
  mirror: same
jump_rope:
  whole: A person hops on the spot while turning a rope.
  head: The head and upright trunk bob quickly.
  arms: The elbows stay near the waist while the wrists make small circles.
  legs: The legs make small, quick hops close together.
  mirror: same
jumping_jacks:
  whole: A person jumps, spreading the legs and raising the arms, then jumps back.
  head: The upright trunk bounces and faces forward.
  arms: The straight arms sweep sideways from the thighs to overhead and back.
  legs: The legs jump apart and together.
  mirror: same
pullup:
  whole: A person hangs from a bar and pulls the chin above it.
  head: The head and trunk rise to the hands and sink again.
  arms: The hands stay fixed overhead while the elbows bend and straighten.
  legs: The legs hang free.
  mirror: same
pushup:
  whole: A person lies face down on hands and toes, and lowers and raises the straight body.
  head: The head and spine stay in one nearly level line.
  arms: The hands stay on the floor while the elbows bend and straighten.
  legs: The legs stay straight, resting on the toes.
  mirror: same
situp:
  whole: A person lies on their back and curls the trunk up to the knees.
  head: The head and spine rise from flat to upright and lie back.
  arms: The hands stay behind the head or on the chest.
  legs: The knees stay bent, with the feet on the floor.
  mirror: same
squat:
  whole: A person lowers the hips as if to sit, then stands again.
  head: The trunk sinks and tilts forward with a straight back.
  arms: The arms hold a bar on the shoulders, or reach forward.
  legs: Both knees bend deeply and straighten over planted feet.
  mirror: same
strum_guitar:
  whole: A person holds a guitar and brushes its strings in rhythm.
  head: The head tilts towards the instrument and hardly moves.
  arms: One forearm flicks up and down at the waist; the other hand holds the neck.
  legs: The legs sit or stand still.
  mirror: same
tennis_forehand:
  whole: A player draws the racket back at waist height and swings it forward across the body.
  head: The head follows the ball while the trunk unwinds.
  arms: One arm sweeps from low behind to the opposite shoulder.
  legs: The legs shuffle into a wide, bent stance.
  mirror: same
tennis_serve:
  whole: A player tosses the ball up and strikes it at full stretch overhead.
  head: The head looks up, and the back arches, then snaps forward.
  arms: One arm rises straight to toss; the other loops behind the back and strikes overhead.
  legs: The knees bend and spring up, landing on the front foot.
  mirror: same
