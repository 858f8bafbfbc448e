# People in the water, as postures and arm poses over time. The movements are model-written, not taken from footage.
# docs/signal-books.md explains the notation. Directions are relative to the body, so a swimmer's `up` is ahead.
scene: water

signals:
  call_for_help:
    mirror: call_for_help
    ways:
      - {both: [up 2 out, 6 up out / 3 up in], repeat: [0.6, 1.8]}                            # both arms cross overhead
      - {both: [3 out up, 5 up out], repeat: [0.9, 2.2]}                                      # raised and lowered
      - {both: [2 out up / up out, 2 out up / 3 up 2 in], repeat: [0.5, 1.3]}                 # from the elbows
      - {both: [2 up 2 forward out, 5 up out], repeat: [0.6, 1.5]}
      - {left: [up out, 5 up in], right: [5 up in, up out], repeat: [0.7, 1.8]}               # in parallel
      - {right: [up out, 6 up / 4 up in], left: 2 down 2 out forward / 2 forward out, repeat: [0.5, 1.6]}
      - {right: [2 out up forward / up out, 2 out up forward / 3 up in], left: 3 down out, repeat: [0.4, 1.1]}
      - right: [2 up 3 out, 6 up out]
        left: [down out forward / forward out, down out forward / forward in]
        repeat: [0.7, 1.8]
      - {right: 6 up out, left: 2 down 2 out forward / 2 forward out}                         # one arm is held up
      - {right: 3 up out forward / 8 up in, left: 3 down out}

  drowning_suspected:
    mirror: drowning_suspected
    posture: head_back
    ways:
      - {both: [5 out up / 3 out up forward, 2 out down / 2 down out], repeat: [0.45, 1]}     # pressing down at the sides
      - {both: [3 out forward up / 2 forward out up, 2 out forward down / 2 down out forward], repeat: [0.45, 1]}
      - left: [3 forward out up / 2 forward 2 up, 2 forward 2 down out / down forward]        # as if climbing a ladder
        right: [2 forward 2 down out / down forward, 3 forward out up / 2 forward 2 up]
        repeat: [0.55, 1.2]
      - left: [4 out up forward / 2 out up, 2 out down / 2 down out]
        right: [2 out down / 2 down out, 4 out up forward / 2 out up]
        repeat: [0.5, 1.1]

  swimming:
    mirror: swimming
    posture: prone
    takes: stroke|free style
    ways:
      - both: [8 up out, 2 up 2 out / 2 up out forward, out forward down / 2 in forward up]   # breaststroke
        repeat: [1.1, 2.4]
      - left: [8 up out, 2 forward out / 3 forward in, 6 down out, 3 out back / 2 out up forward]  # front crawl
        right: [6 down out, 3 out back / 2 out up forward, 8 up out, 2 forward out / 3 forward in]
        repeat: [1.1, 2.4]
      - left: [3 up forward, 2 forward down / forward down]                                   # dog paddle
        right: [2 forward down / forward down, 3 up forward]
        repeat: [0.8, 1.5]

  floating:
    mirror: floating
    posture: supine
    ways:
      - {both: 6 out back}
      - {both: out up}
      - {both: out down}
      - {both: 4 down out}
      - {both: 3 out down / 2 up out}
      - {both: 2 out up / 2 in up back}                                                       # hands behind the head
      - {left: 3 out up, right: 2 down out}
      - {both: [out down, 2 down out / 3 down out], repeat: [1.5, 3]}                         # sculling gently

# Treading water at ease, or resting in a life jacket.
not_signals:
  - {both: [2 down 2 out forward / 2 out forward, 2 down out 2 forward / 2 forward in], repeat: [1, 2.4]}
  - {both: [3 out down / 3 out forward, 2 forward 2 out down / 3 forward in], repeat: [1.2, 2.6]}
  - {both: [2 down out / out forward down, 2 down out / 2 forward in down], repeat: [0.8, 2]}
  - {both: 3 out down forward / 2 forward out}
  - {both: 3 forward out down / 3 forward in}
  - {both: 3 down forward out / 2 up 2 in forward}                                            # holding a life jacket
  - {right: 2 forward out / 2 up in back, left: 2 down 2 out / forward out}                   # wiping the face
  - {right: 4 forward out, left: 2 down 2 out / forward out}                                  # holding on to something
  - {both: 6 down out}
