# Class descriptions for the text loss. Every entry is optional: an omitted class or body part gets the
# shipped description, or else a template. `aeroact describe` generates the missing entries.
#
# wave:
#   whole: A person raises one hand above the shoulder and swings it from side to side.
#   head: The head is upright and faces the other person.
#   left_arm: The left arm hangs still, or is the one that waves.
#   right_arm: The right forearm swings from side to side about the elbow.
#   left_leg: The left leg stands still.
#   right_leg: The right leg stands still.
#   mirror: wave   # the class of this action's mirror image, `same` or `none`
#
# fall: A person loses their balance and drops to the ground.
