# The marshalling signals of ICAO Annex 2, Appendix 1, as arm poses over time. The text is model-written.
# docs/signal-books.md explains the notation. Left and right are the marshaller's own, except in
# the signals' names, where they are the pilot's.

text:
  head: The head is upright and faces the aircraft.
  left_arm: The left arm hangs still at the side.
  right_arm: The right arm hangs still at the side.
  left_leg: The left leg stands straight.
  right_leg: The right leg stands straight.

signals:
  wingwalker:
    text:
      whole: The right hand is held above the head while the lowered left arm swings in towards the body.
      right_arm: The right arm is raised, with the hand held still above the head.
      left_arm: The left arm points down and outward, and swings in towards the thigh.
    ways:
      - {right: 4 up out, left: [down out, 6 down out], repeat: [0.9, 2]}
      - {right: up out / up, left: [2 down 3 out, 3 down out], repeat: [0.9, 2]}
      - {right: 4 up out, left: [down out, 4 down out / 3 down in forward], repeat: [0.9, 2]}

  identify_gate:
    mirror: identify_gate
    text:
      whole: Both arms are stretched straight up and held there, apart.
      left_arm: The left arm is straight, vertical and still.
      right_arm: The right arm is straight, vertical and still.
    ways:
      - {both: 8 up out}
      - {both: 3 up out / 10 up out}

  proceed_to_next:
    mirror: proceed_to_next
    text:
      whole: Both arms start high, then swing together to one side and point the way.
      left_arm: The left arm comes down from overhead and points sideways, the same way as the right.
      right_arm: The right arm comes down from overhead and points sideways, the same way as the left.
    ways:
      - left: [6 up out, 5 out up]
        right: [6 up out, 3 in 3 forward up / 4 in up]
        once: [0.6, 1.3]
        hold: [0.8, 2]
      - left: [6 up out, out up]
        right: [6 up out, 2 up in forward / 3 in 2 up]
        once: [0.5, 1.1]
        hold: [0.8, 2]
      - left: [out up / up, out]
        right: [forward up / up, in forward / in]
        repeat: [1.2, 2.2]

  straight_ahead:
    mirror: straight_ahead
    text:
      whole: Both forearms beckon together, folding up from chest height to the head and opening again.
      left_arm: The left elbow stays in place while the forearm swings up to the head and back.
      right_arm: The right elbow stays in place while the forearm swings up to the head and back.
    ways:
      - {both: [8 out down / 5 out up, 5 out up / 3 up in], repeat: [0.8, 2]}
      - {both: [10 out down / out, 5 out down / up], repeat: [1, 2.6]}
      - {both: [4 out forward down / 2 out up forward, 4 out forward / 2 up in], repeat: [0.7, 1.8]}
      - {both: [out forward / 3 forward 2 out, out forward / up], repeat: [0.8, 1.8]}
      - {both: [3 forward 2 down out / forward, 3 forward down out / 5 up back], repeat: [0.8, 1.8]}
      - {both: [4 down 2 forward out / 2 forward down, 3 down 2 forward out / 4 up forward], repeat: [0.8, 1.8]}

  turn_left:
    mirror: turn_right
    text:
      whole: The right arm is held straight out to the side while the left forearm beckons.
      right_arm: The right arm is straight, level and still.
      left_arm: The left elbow stays out at shoulder height while the forearm folds up to the head and back.
    ways:
      - {right: out, left: [8 out down / 5 out up, out / 3 up in], repeat: [0.7, 2]}
      - {right: 10 out down, left: [10 out down / out, 5 out down / up], repeat: [1, 2.6]}
      - {right: 8 out down, left: [4 out forward down / 2 out up forward, 4 out forward / 2 up in], repeat: [0.7, 1.8]}
      - {right: out, left: [2 out 2 forward down / 3 forward 2 out, out forward / up], repeat: [0.7, 1.8]}

  turn_right:
    mirror: turn_left
    text:
      whole: The left arm is held straight out to the side while the right forearm beckons.
      left_arm: The left arm is straight, level and still.
      right_arm: The right elbow stays out at shoulder height while the forearm folds up to the head and back.

  normal_stop:
    mirror: normal_stop
    text:
      whole: From straight out at the sides, both arms rise slowly until the wands cross above the head.
      left_arm: The left arm rises slowly from level to overhead, and stays there.
      right_arm: The right arm rises slowly from level to overhead, and stays there.
    ways:
      - {both: [out, 10 up out / 2 up in], once: [1.1, 3], hold: [0.8, 2.6]}
      - {both: [4 out down, 5 up out / 3 up in], once: [1.1, 3], hold: [0.8, 2.6]}
      - {both: [out, 6 up out / up in], once: [1.1, 3], hold: [0.8, 2.6]}
      - {both: [2 out down, 4 up out / 4 up in], once: [1.1, 2.4], pause: [0.2, 1], hold: [0.8, 2.6]}  # with wands

  emergency_stop:
    mirror: emergency_stop
    text:
      whole: Both arms shoot up at once and cross above the head.
      left_arm: The left arm is thrown up and across, very fast.
      right_arm: The right arm is thrown up and across, very fast.
    ways:
      - {both: [2 down out, 4 out up, 10 up out / 2 up in], once: [0.3, 0.55], hold: [1, 2.6]}
      - {both: [4 down out, 2 forward out / up forward, 5 up out / 3 up in], once: [0.3, 0.55], hold: [1, 2.6]}
      - {both: [out, 6 up out / up in], once: [0.2, 0.4], hold: [1, 2.6]}
      - {both: [up out, 6 up out / up in], repeat: [0.45, 0.85]}

  set_brakes:
    reported_as: set_or_release_brakes
    mirror: set_brakes
    text:
      whole: One hand is held up just above the shoulder, and the open palm closes into a fist.
      left_arm: The left arm hangs, or is bent with the hand just above the shoulder.
      right_arm: The right arm is bent with the elbow low and the hand just above the shoulder, or hangs.
    ways: &hand_just_above_the_shoulder
      - {right: 3 out 2 down forward / up}
      - {right: 3 out down forward / 8 up out}
      - {right: 2 forward 2 out 2 down / up}

  release_brakes:
    reported_as: set_or_release_brakes
    mirror: release_brakes
    text:
      whole: One hand is held up just above the shoulder, and the fist opens into a flat palm.
    ways: *hand_just_above_the_shoulder

  chocks_inserted:
    mirror: chocks_inserted
    text:
      whole: With both arms high above the head, the hands jab inward until the wands touch.
      left_arm: The raised left arm snaps inward.
      right_arm: The raised right arm snaps inward.
    ways:
      - {both: [3 up 2 out, 5 up out / 8 up in], repeat: [1, 1.7], timing: [1, 0.8, 2.6]}
      - {both: [3 up 2 out, 5 up out / 8 up in], once: [0.25, 0.8], pause: [0.3, 0.6], hold: [0.4, 0.9]}
      - {both: [5 up 4 out, 3 up out / 5 up out], once: [0.25, 0.8], pause: [0.3, 0.6], hold: [0.4, 0.9]}

  chocks_removed:
    mirror: chocks_removed
    text:
      whole: With both arms high above the head, the hands start together and jab outward.
      left_arm: The raised left arm snaps outward.
      right_arm: The raised right arm snaps outward.
    ways:
      - {both: [5 up out / 8 up in, 3 up 2 out], repeat: [1, 1.7], timing: [1, 0.8, 2.6]}
      - {both: [5 up out / 8 up in, 3 up 2 out], once: [0.25, 0.8], pause: [0.3, 0.6], hold: [0.4, 0.9]}
      - {both: [3 up out / 5 up out, 5 up 4 out], once: [0.25, 0.8], pause: [0.3, 0.6], hold: [0.4, 0.9]}

  start_engines:
    text:
      whole: The right hand circles at head height while the left arm is raised to point at an engine.
      right_arm: The right forearm is upright and draws small circles beside the head.
      left_arm: The left arm is raised above the head, and points.
    ways:
      - left: 3 up out forward
        right: [out / 2 up out, out / 2 up forward, out / 3 up in, out / 4 up back]
        repeat: [0.45, 1]
      - left: 3 up 2 out 2 forward
        right: [3 out forward down / 3 up out, 3 out forward down / 2 up forward, 3 out forward down / 3 up in, 3 out forward down / up]
        repeat: [0.45, 1]

  cut_engines:
    text:
      whole: The right hand goes to the left shoulder and is drawn back across the throat.
      right_arm: The right elbow is high, and the level forearm slices from the left shoulder to the right.
    ways:
      - right: [forward, 4 forward in / 3 in back up, 3 out forward / 3 in forward up]
        once: [1.1, 2]
        hold: [0.2, 0.6]
      - right: [5 forward in down / 3 in back up, 3 out forward / 3 in forward up]
        repeat: [0.8, 1.8]

  slow_down:
    mirror: slow_down
    text:
      whole: Both arms, low and extended, pat the air downward between the waist and the knees.
      left_arm: The left arm pats up and down, well below the shoulder.
      right_arm: The right arm pats up and down, well below the shoulder.
    ways:
      - {both: [3 down 3 out forward / 3 out down forward, 4 down out], repeat: [0.6, 1.4]}
      - {both: [2 down out forward / 2 forward 2 out down, 5 down out forward], repeat: [0.6, 1.6]}
      - {both: [3 down 3 forward out / 4 forward out, 6 down forward out], repeat: [0.7, 1.8]}
      - {both: [2 down 4 forward out / forward, 6 down 2 forward out], repeat: [1, 2]}
      - {both: [down 3 forward out / 3 forward up, 8 down forward out], repeat: [1.1, 2.2]}
      - {both: [6 down 5 forward out / 3 forward 2 up, 10 down forward out], repeat: [1.1, 2.2]}

  slow_down_engine_on_side:
    mirror: slow_down_engine_on_side
    text:
      whole: Both arms point at the ground, and one of them waves up and down.
      left_arm: The left arm is low, and is still or pats up and down.
      right_arm: The right arm is low, and pats up and down or is still.
    ways:
      - {left: 4 down out, right: [3 down 3 out forward / 3 out down forward, 4 down out], repeat: [0.6, 1.4]}
      - {left: 2 down out, right: [2 down 3 out, 3 down out], repeat: [0.6, 1.4]}
      - {left: 5 down out, right: [2 down out forward / 2 forward 2 out down, 5 down out forward], repeat: [0.6, 1.4]}

  move_back:
    mirror: move_back
    text:
      whole: In front of the waist, the forearms roll forward around each other.
      left_arm: The left forearm lies across the body and circles forward.
      right_arm: The right forearm lies across the body and circles forward.
    ways:
      - left: &rolling
          - 3 down 2 forward out / 2 in forward up
          - 2 down 2 forward out / 2 in 2 forward
          - 4 down 2 forward out / 2 in forward down
          - 4 down forward out / 3 in forward
        right:
          - 4 down 2 forward out / 2 in forward down
          - 4 down forward out / 3 in forward
          - 3 down 2 forward out / 2 in forward up
          - 2 down 2 forward out / 2 in 2 forward
        repeat: [0.5, 1.2]
      - {both: *rolling, repeat: [0.6, 1.3]}

  back_tail_to_starboard:
    mirror: back_tail_to_port
    text:
      whole: The left arm points down while the right arm swings again and again from overhead to straight ahead.
      left_arm: The left arm points down and a little outward.
      right_arm: The straight right arm chops from vertical to level in front.
    ways:
      - {left: 2 down out, right: [8 up out, 6 forward out], repeat: [1, 2.2]}
      - {left: 5 down out, right: [6 up out forward, 6 forward out], repeat: [1, 2.2]}

  back_tail_to_port:
    mirror: back_tail_to_starboard
    text:
      whole: The right arm points down while the left arm swings again and again from overhead to straight ahead.
      right_arm: The right arm points down and a little outward.
      left_arm: The straight left arm chops from vertical to level in front.

  affirmative:
    text:
      whole: The right hand is held up level with the head, with the wand or thumb pointing up.
      right_arm: The right elbow is at shoulder height, and the forearm is upright and still.
    ways:
      - {right: 6 out up / 8 up out}
      - {right: 3 out 2 forward up / 5 up out}
      - {right: 4 out forward up / 3 up 2 out}

  hover:
    mirror: hover
    text:
      whole: Both arms are held straight out to the sides.
      left_arm: The left arm is straight, level and still.
      right_arm: The right arm is straight, level and still.
    ways:
      - {both: out}

  move_upwards:
    mirror: move_upwards
    text:
      whole: Both straight arms lift again and again from level at the sides towards the sky.
      left_arm: The straight left arm swings between level and high.
      right_arm: The straight right arm swings between level and high.
    ways:
      - {both: [out, up out], repeat: [0.9, 2]}
      - {both: [4 out down, 2 up out / 4 up out], repeat: [1.1, 2.2]}
      - {both: [3 out down, 3 up out / 8 up in], repeat: [1.3, 2.3]}

  move_downwards:
    mirror: move_downwards
    text:
      whole: Both straight arms press again and again from level at the sides towards the ground.
      left_arm: The straight left arm swings between level and low.
      right_arm: The straight right arm swings between level and low.
    ways:
      - {both: [out, down out], repeat: [0.9, 2]}
      - {both: [5 out up, 4 down out], repeat: [1.1, 2.3]}
      - {both: [3 out up, 6 down out], repeat: [1.1, 2.3]}

  move_left:
    mirror: move_right
    text:
      whole: The right arm is held straight out to the side while the whole left arm sweeps towards it.
      right_arm: The right arm is straight, level and still.
      left_arm: The left arm sweeps from its own side across the body, or over the head.
    ways:
      - {right: out, left: [3 out down, 3 down 2 forward, 2 in 2 forward down / 4 in forward down, 3 down 2 forward], repeat: [1.2, 2.2]}
      - {right: out, left: [out, forward, in forward / in, forward], repeat: [1.2, 2.2]}
      - {right: out, left: [out, 3 up out / 2 up 2 in], repeat: [1, 2.1]}
      - {right: 10 out down, left: [8 out down, 2 up out / up 2 in], repeat: [1, 2.1]}
      - {right: out, left: [out, out up / up in], repeat: [0.9, 2]}
      - {right: out, left: [out, 5 out 2 up / 2 in up], repeat: [0.9, 2]}

  move_right:
    mirror: move_left
    text:
      whole: The left arm is held straight out to the side while the whole right arm sweeps towards it.
      left_arm: The left arm is straight, level and still.
      right_arm: The right arm sweeps from its own side across the body, or over the head.

  land:
    mirror: land
    text:
      whole: Both arms point down and are crossed in front of the body.
      left_arm: The left arm slants down across the belly, and is still.
      right_arm: The right arm slants down across the belly, and is still.
    ways:
      - {both: 6 down 2 forward in / 5 down 5 in 2 forward}
      - {both: 6 down 2 forward / 4 down 5 in 2 forward}
      - {both: 5 down 2 forward in / 2 down 3 in forward}
      - {both: 8 down forward in / 3 down 2 in forward}

  fire:
    text:
      whole: The right hand fans in a large figure of eight from shoulder to knee while the left arm points at the fire.
      right_arm: The right arm loops quickly between shoulder height and the knee.
      left_arm: The left arm is straight, and points.
    ways:
      - left: 3 out 2 forward
        right: &fanning [2 forward 2 out down / 2 forward 2 up out, 4 down forward / 3 down in forward, 2 forward down / forward up in, 3 down out]
        repeat: [1, 2]
      - {left: 3 forward 2 out down, right: *fanning, repeat: [1, 2]}
      - {left: 3 out 2 forward, right: [2 forward 2 out down / 2 forward 2 up out, 4 down forward out], repeat: [0.6, 1.3]}

  hold_position:
    mirror: hold_position
    text:
      whole: Both straight arms are held down and out, half-way between hanging and level.
      left_arm: The left arm is straight and still, slanting down and out.
      right_arm: The right arm is straight and still, slanting down and out.
    ways:
      - {both: down out}
      - {both: 4 down 3 out}

  dispatch_aircraft:
    text:
      whole: The right hand salutes.
      right_arm: The right elbow is out to the side, and the hand is at the brow.
    ways:
      - {right: 5 out 2 forward / 4 in 4 up forward}
      - {right: 5 out 2 forward down / 3 in 4 up forward}

  do_not_touch_controls:
    text:
      whole: The right arm is stretched straight up and held, with a closed fist or a level wand.
      right_arm: The right arm is straight, vertical and still.
    ways:
      - {right: 8 up out}
      - {right: 4 up out / up}

  connect_ground_power:
    text:
      whole: With both arms stretched above the head, the right hand moves into the flat left palm to make a T.
      left_arm: The left arm is straight, overhead and still, with the hand level.
      right_arm: The straight right arm moves in until its hand touches the left.
    ways:
      - {left: 10 up in / 3 up in, right: [5 up 3 out, up / 5 up in], once: [0.5, 1.2], pause: [0.2, 0.5], hold: [0.4, 1]}
      - left: up / 2 up in
        right: [3 up 2 out 2 forward / 3 up out forward, 3 up forward / 4 up in forward]
        once: [0.5, 1.2]
        pause: [0.2, 0.5]
        hold: [0.4, 1]

  disconnect_power:
    text:
      whole: With both arms stretched above the head, the hands make a T, and the right hand is then pulled away.
      left_arm: The left arm is straight, overhead and still, with the hand level.
      right_arm: The straight right arm moves away from the left hand.
    ways:
      - {left: 10 up in / 3 up in, right: [up / 5 up in, 5 up 3 out], once: [0.4, 1], pause: [0.3, 0.7], hold: [0.4, 1]}
      - left: up / 2 up in
        right: [3 up forward / 4 up in forward, 3 up 2 out 2 forward / 3 up out forward]
        once: [0.4, 1]
        pause: [0.3, 0.7]
        hold: [0.4, 1]

  negative:
    text:
      whole: The right arm is held straight out from the shoulder, with the wand or thumb pointing down.
      right_arm: The right arm is straight, level and still.
    ways:
      - {right: out}
      - {right: 4 out forward / 5 out forward down}

  establish_communication:
    mirror: establish_communication
    text:
      whole: From straight out at the sides, both hands come in to cup the ears.
      left_arm: The left elbow is out, and the hand covers the left ear.
      right_arm: The right elbow is out, and the hand covers the right ear.
    ways:
      - {both: [out, 6 out up forward / 3 in 2 up], once: [0.5, 1.1], hold: [1, 2.5]}
      - {both: [out, 5 out 3 forward / 3 in 3 up back], once: [0.5, 1.1], hold: [1, 2.5]}

  open_close_stairs:
    text:
      whole: The left arm slants up while the right hand sweeps from the side to the left shoulder.
      left_arm: The left arm is straight and still, half-way between level and vertical.
      right_arm: The right arm sweeps from hanging, across the chest, to the top of the left shoulder.
    ways:
      - {left: up out, right: [3 down out, 2 forward 2 down in / 3 in 2 up], repeat: [1.2, 2.4]}
      - {left: up out, right: [5 down out, 2 forward 2 down in / 3 in 2 up], once: [0.7, 1.4], hold: [0.3, 0.9]}

  # The standard emergency hand signals, from the rescue and firefighting service to the crew.
  recommend_evacuation:
    mirror: recommend_evacuation
    text:
      whole: One arm is held out level with the hand up at eye height, and beckons. The other stays against the body.
      left_arm: The left forearm beckons backward from a level upper arm, or the left arm hangs.
      right_arm: The right forearm beckons backward from a level upper arm, or the right arm hangs.
    ways:
      - {right: [out forward / 2 forward 2 out up, out forward / 4 up in back], repeat: [0.7, 1.6]}
      - {right: [3 forward out / 3 forward out up, 3 forward out / 3 up back], repeat: [0.7, 1.6]}
      - {right: [4 out forward / 3 out 2 up forward, 4 out forward / 2 up in], repeat: [0.7, 1.6]}

  recommend_stop:
    mirror: recommend_stop
    text:
      whole: The wrists are crossed in front of the head, and held there.
      left_arm: The left elbow is in front of the chest, and the forearm slants up across the face.
      right_arm: The right elbow is in front of the chest, and the forearm slants up across the face.
    ways:
      - {both: 5 forward out / 3 up 4 in}
      - {both: 5 forward down / 4 up 4 in forward}

  emergency_contained:
    mirror: emergency_contained
    text:
      whole: From slanting down and out, both arms swing in until the wrists cross below the waist, and out again.
      left_arm: The straight left arm swings between slanting outward and crossing the right.
      right_arm: The straight right arm swings between slanting outward and crossing the left.
    ways:
      - {both: [down out, 6 down 3 forward 2 in / 6 down 3 forward 4 in], repeat: [0.9, 2]}
      - {both: [4 down 5 out forward, 4 down 3 forward in / 4 down 3 forward 4 in], repeat: [0.9, 2]}

not_signals:
  # One arm swings repeatedly from rest to overhead: none of the signals whose poses it passes through.
  - {right: [8 down out, out, 3 out 2 up / up out, out], repeat: [1.1, 2.3]}
  - {right: [8 down out, 4 forward out, 3 up forward out / up, 4 forward out], repeat: [1.1, 2.3]}
  - {right: [8 down out, 4 out up], repeat: [1, 2.3]}
  # Half-way between hover and hold_position.
  - {both: 2 out down}
  # The raise into the first pose of disconnect_power is as quick as an emergency stop, but the arms do not cross.
  - {left: [5 down out, 2 out forward, 10 up in / 3 up in], right: [5 down out, 2 out forward, up / 5 up in], once: [0.3, 0.9], hold: [0.5, 1]}
  # At constant speed these have no direction, and are ambiguous between two opposite commands.
  - {both: [5 up 4 out, 4 up out / 8 up out], repeat: [0.8, 1.6]}
  - left: up / 2 up in
    right: [3 up 2 out 2 forward / 3 up out forward, 3 up forward / 4 up in forward]
    repeat: [0.5, 1]
  - {both: [3 up 2 out, 5 up out / 8 up in], repeat: [0.9, 1.7]}
  - {left: 10 up in / 3 up in, right: [5 up 3 out, up / 5 up in], repeat: [0.5, 0.9]}
