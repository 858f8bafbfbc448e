# Model-written descriptions of people in the water, for search and rescue.
swimming:
  whole: A person lies along the surface and moves through the water with regular strokes.
  head: The head is low and turns or lifts in rhythm to breathe.
  arms: The arm reaches forward and pulls back in an even, repeated stroke.
  legs: The leg trails behind and kicks steadily.
drowning_suspected:
  whole: A person is upright in the water, makes no headway and struggles to keep the mouth above it.
  head: The head is tilted back and sinks and rises at the surface.
  arms: The arm presses down at the side in quick, uneven strokes, and does not wave.
  legs: The leg hangs under the water with little or no kick.
call_for_help:
  whole: A person treads water and waves to be seen.
  head: The head is clear of the water and turned to the rescuer.
  arms: The arm is raised high above the head and swings widely from side to side.
  legs: The leg treads water out of sight.
floating:
  whole: A person lies on the water and drifts, hardly moving.
  head: The head rests back with the face up, in line with the trunk.
  arms: The arm lies out to the side, still or sculling gently.
  legs: The leg lies loosely at the surface.
