signals:
  hoist:
    mirror: hoist
    text:
      whole: One forearm is upright, and the hand draws small circles.
    ways:
      - right: [out / 3 up out, out / 3 up forward, out / 3 up in, out / 3 up back]
        repeat: [0.5, 1]
  swing_left:
    mirror: swing_right
    ways:
      - {right: out}
      - {right: [forward, out], once: [0.6, 1.2], hold: [1, 2]}
  swing_right:
    mirror: swing_left
