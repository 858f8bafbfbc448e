# Model-written descriptions of NTU RGB+D's classes, ordered by class number.
drink_water:
  whole: A person raises a cup to the mouth and drinks.
  head: The head tips back.
  arms: One hand rises to the mouth and stays there.
  legs: The legs keep still.
  mirror: same
eat_meal:
  whole: A person brings food to the mouth again and again.
  head: The head dips towards the hand.
  arms: One hand goes back and forth between chest and mouth.
  legs: The legs keep still.
  mirror: same
brush_teeth:
  whole: A person scrubs the teeth with a brush.
  head: The head and trunk stay upright.
  arms: One hand makes quick, short strokes at the mouth.
  legs: The legs keep still.
  mirror: same
brush_hair:
  whole: A person draws a brush through the hair.
  head: The head tilts to one side.
  arms: One hand strokes from the crown downwards.
  legs: The legs keep still.
  mirror: same
drop:
  whole: A person lets something fall from the hand.
  head: The head looks down after it.
  arms: One hand opens at waist height.
  legs: The legs keep still.
  mirror: same
pick_up:
  whole: A person bends down and lifts something from the floor.
  head: The trunk folds forward and rises.
  arms: One arm reaches to the floor.
  legs: The knees bend and straighten.
  mirror: same
throw:
  whole: A person throws something forward.
  head: The trunk leans into the throw.
  arms: One arm draws back and swings quickly forward.
  legs: One foot may step forward.
  mirror: same
sit_down:
  whole: A person lowers themselves onto a seat.
  head: The trunk leans forward and sinks.
  arms: The arms hang at the sides.
  legs: The knees bend to a right angle.
  mirror: same
stand_up:
  whole: A person rises from a seat.
  head: The trunk leans forward and rises.
  arms: The arms push off the thighs.
  legs: The bent knees straighten.
  mirror: same
clap:
  whole: A person claps their hands.
  head: The head and trunk stay upright.
  arms: The hands strike together repeatedly before the chest.
  legs: The legs keep still.
  mirror: same
read:
  whole: A person holds a book and reads.
  head: The head is bowed.
  arms: Both hands hold still before the chest, and one turns a page.
  legs: The legs keep still.
  mirror: same
write:
  whole: A person writes with a pen.
  head: The head is bowed.
  arms: One hand makes tiny strokes while the other holds the pad.
  legs: The legs keep still.
  mirror: same
tear_up_paper:
  whole: A person tears a sheet into pieces.
  head: The head looks at the hands.
  arms: The hands grip together and jerk apart.
  legs: The legs keep still.
  mirror: same
put_on_jacket:
  whole: A person puts on a jacket.
  head: The trunk twists from side to side.
  arms: Each arm in turn reaches back into a sleeve.
  legs: The legs keep still.
  mirror: same
take_off_jacket:
  whole: A person takes off a jacket.
  head: The shoulders shrug back.
  arms: The arms slide down behind the back and pull free.
  legs: The legs keep still.
  mirror: same
put_on_shoe:
  whole: A person pulls a shoe onto one foot.
  head: The trunk bends low.
  arms: Both hands push towards one foot.
  legs: One foot lifts and presses down.
  mirror: same
take_off_shoe:
  whole: A person pulls a shoe off one foot.
  head: The trunk bends low.
  arms: One hand pulls away from the heel.
  legs: One foot lifts.
  mirror: same
put_on_glasses:
  whole: A person puts on a pair of glasses.
  head: The head and trunk stay upright.
  arms: The hands unfold something and slide it onto the face.
  legs: The legs keep still.
  mirror: same
take_off_glasses:
  whole: A person takes off a pair of glasses.
  head: The head and trunk stay upright.
  arms: A hand rises empty to the temple and draws forward and down.
  legs: The legs keep still.
  mirror: same
put_on_hat:
  whole: A person sets a hat on the head.
  head: The head dips a little.
  arms: The hands carry something up to the crown and press it down.
  legs: The legs keep still.
  mirror: same
take_off_hat:
  whole: A person lifts a hat off the head.
  head: The head and trunk stay upright.
  arms: One hand rises to the crown, lifts and comes down holding it.
  legs: The legs keep still.
  mirror: same
cheer_up:
  whole: A person throws both arms up in joy.
  head: The head lifts.
  arms: Both fists shoot above the head.
  legs: The knees bounce.
  mirror: same
wave_hand:
  whole: A person waves in greeting.
  head: The head and trunk stay upright.
  arms: A raised hand swings from side to side.
  legs: The legs keep still.
  mirror: same
kick_something:
  whole: A person kicks an object on the floor.
  head: The trunk leans back a little.
  arms: The arms swing for balance.
  legs: One leg swings low and forward.
  mirror: same
reach_into_pocket:
  whole: A person takes something from their own pocket.
  head: The head glances down.
  arms: One hand slides down at the hip and comes out again.
  legs: The legs keep still.
  mirror: same
hop:
  whole: A person jumps repeatedly on one foot.
  head: The trunk bobs.
  arms: The arms are held out for balance.
  legs: One leg stays folded while the other springs.
  mirror: same
jump_up:
  whole: A person jumps from both feet.
  head: The trunk dips and shoots upwards.
  arms: The arms swing up.
  legs: Both knees bend and push off together.
  mirror: same
make_phone_call:
  whole: A person holds a phone to the ear.
  head: The head tilts towards the hand.
  arms: One hand rises to the ear and stays.
  legs: The legs keep still.
  mirror: same
play_with_phone:
  whole: A person taps on a phone.
  head: The head is bowed.
  arms: The hands stay close together before the chest.
  legs: The legs keep still.
  mirror: same
type_on_keyboard:
  whole: A person types at a keyboard.
  head: The head looks ahead and down.
  arms: The forearms lie level while the fingers tap.
  legs: The legs are seated.
  mirror: same
point_at_something:
  whole: A person points at something.
  head: The head turns the same way.
  arms: One arm straightens and holds its aim.
  legs: The legs keep still.
  mirror: same
take_selfie:
  whole: A person photographs themselves.
  head: The head faces the raised hand.
  arms: One arm reaches up and forward and holds.
  legs: The legs keep still.
  mirror: same
check_time:
  whole: A person looks at a wristwatch.
  head: The head looks down at the wrist.
  arms: One forearm rises across the chest.
  legs: The legs keep still.
  mirror: same
rub_hands:
  whole: A person rubs the palms together.
  head: The head and trunk stay upright.
  arms: The joined hands slide quickly back and forth.
  legs: The legs keep still.
  mirror: same
nod_or_bow:
  whole: A person nods or bows.
  head: The head and trunk tip forward and return.
  arms: The arms hang at the sides.
  legs: The legs keep still.
  mirror: same
shake_head:
  whole: A person shakes their head.
  head: The head turns from side to side.
  arms: The arms hang at the sides.
  legs: The legs keep still.
  mirror: same
wipe_face:
  whole: A person wipes their face.
  head: The head dips into the hand.
  arms: A hand sweeps across the forehead and cheeks.
  legs: The legs keep still.
  mirror: same
salute:
  whole: A person salutes.
  head: The head and trunk stay upright.
  arms: One hand snaps to the brow with the elbow out.
  legs: The heels are together.
  mirror: same
put_palms_together:
  whole: A person presses the palms together.
  head: The head bows slightly.
  arms: The hands meet before the chest and stay.
  legs: The legs keep still.
  mirror: same
cross_hands_in_front:
  whole: A person crosses the forearms to say stop.
  head: The head and trunk stay upright.
  arms: The forearms form an X before the chest.
  legs: The legs keep still.
  mirror: same
sneeze_or_cough:
  whole: A person sneezes or coughs.
  head: The head and chest jerk forward.
  arms: A hand covers the mouth.
  legs: The legs keep still.
  mirror: same
stagger:
  whole: A person walks unsteadily.
  head: The trunk lurches from side to side.
  arms: The arms swing loosely for balance.
  legs: The steps are uneven and cross each other.
  mirror: same
fall_down:
  whole: A person collapses to the ground.
  head: The head and trunk drop and end up lying.
  arms: The arms reach out to break the fall.
  legs: The knees give way.
  mirror: same
headache:
  whole: A person holds an aching head.
  head: The head droops.
  arms: A hand presses the temple or forehead.
  legs: The legs keep still.
  mirror: same
chest_pain:
  whole: A person clutches their chest.
  head: The trunk hunches forward.
  arms: A hand presses the chest.
  legs: The legs keep still.
  mirror: same
back_pain:
  whole: A person holds an aching back.
  head: The trunk stoops or arches stiffly.
  arms: A hand presses the lower back.
  legs: The legs keep still.
  mirror: same
neck_pain:
  whole: A person rubs an aching neck.
  head: The head rolls to one side.
  arms: A hand reaches behind the neck.
  legs: The legs keep still.
  mirror: same
vomit:
  whole: A person doubles over and retches.
  head: The trunk heaves forward.
  arms: One hand goes to the mouth and one to the stomach.
  legs: The knees bend a little.
  mirror: same
fan_self:
  whole: A person fans their face.
  head: The chin lifts.
  arms: One hand flaps quickly beside the face.
  legs: The legs keep still.
  mirror: same
punch_person:
  whole: A person punches or slaps another person.
  head: The trunk twists forward while the other recoils.
  arms: One arm shoots out at head height.
  legs: The legs step in.
  mirror: same
kick_person:
  whole: A person kicks another person.
  head: The trunk leans back while the other recoils.
  arms: The arms rise for balance.
  legs: One leg swings up at the other.
  mirror: same
push_person:
  whole: A person shoves another person.
  head: The trunk leans in while the other tips back.
  arms: Both arms straighten at chest height.
  legs: The pushed one stumbles back.
  mirror: same
pat_on_back:
  whole: A person pats another person on the back.
  head: The other's head turns round.
  arms: One hand taps at shoulder height.
  legs: The legs keep still.
  mirror: same
point_at_person:
  whole: A person points a finger at another person.
  head: The two face each other.
  arms: One arm straightens towards the other.
  legs: The legs keep still.
  mirror: same
hug:
  whole: A person embraces another person.
  head: The two trunks come together.
  arms: The arms open and close round the other.
  legs: The legs step close.
  mirror: same
give_something:
  whole: A person hands something to another person.
  head: The two face each other.
  arms: One arm holds it out and the other's arm takes it.
  legs: The legs keep still.
  mirror: same
touch_pocket:
  whole: A person steals from another person's pocket.
  head: The trunk stoops behind the other.
  arms: One hand creeps to the other's hip.
  legs: The legs approach softly.
  mirror: same
shake_hands:
  whole: A person shakes hands with another person.
  head: The two face each other.
  arms: Two joined hands pump at waist height.
  legs: The legs keep still.
  mirror: same
walk_towards:
  whole: A person walks up to another person.
  head: The two trunks draw nearer.
  arms: The arms swing at the sides.
  legs: The legs step towards each other.
  mirror: same
walk_apart:
  whole: A person walks away from another person.
  head: The two trunks turn and part.
  arms: The arms swing at the sides.
  legs: The legs step away from each other.
  mirror: same
put_on_headphones:
  whole: A person puts on headphones.
  head: The head dips.
  arms: Both hands spread and settle over the ears.
  legs: The legs keep still.
  mirror: same
take_off_headphones:
  whole: A person takes off headphones.
  head: The head and trunk stay upright.
  arms: Both hands rise to the ears, lift and come down in front.
  legs: The legs keep still.
  mirror: same
shoot_at_basket:
  whole: A person shoots a basketball.
  head: The head looks up.
  arms: The hands lift the ball overhead and push it away.
  legs: The knees dip and spring.
  mirror: same
bounce_ball:
  whole: A person bounces a ball.
  head: The trunk leans forward.
  arms: One hand pushes down in rhythm at hip height.
  legs: The knees are bent.
  mirror: same
swing_racket:
  whole: A person swings a racket.
  head: The trunk turns.
  arms: One arm sweeps widely across the body.
  legs: The legs take a wide stance.
  mirror: same
juggle_table_tennis_ball:
  whole: A person keeps a ball bouncing on a bat.
  head: The head watches the hand.
  arms: One level forearm makes small upward taps.
  legs: The legs keep still.
  mirror: same
hush:
  whole: A person asks for silence.
  head: The head and trunk stay upright.
  arms: One finger rises to the lips and stays.
  legs: The legs keep still.
  mirror: same
flick_hair:
  whole: A person flicks their hair back.
  head: The head tosses.
  arms: One hand brushes past the ear.
  legs: The legs keep still.
  mirror: same
thumb_up:
  whole: A person gives a thumbs-up.
  head: The head and trunk stay upright.
  arms: One fist is held forward with the thumb up.
  legs: The legs keep still.
  mirror: same
thumb_down:
  whole: A person gives a thumbs-down.
  head: The head and trunk stay upright.
  arms: One fist is held forward and turned over, with the elbow out.
  legs: The legs keep still.
  mirror: same
ok_sign:
  whole: A person makes an OK sign.
  head: The head and trunk stay upright.
  arms: One raised hand joins thumb and forefinger in a ring.
  legs: The legs keep still.
  mirror: same
victory_sign:
  whole: A person makes a victory sign.
  head: The head and trunk stay upright.
  arms: One raised hand shows two spread fingers.
  legs: The legs keep still.
  mirror: same
staple_book:
  whole: A person staples pages together.
  head: The head is bowed.
  arms: One hand holds the pages while the other squeezes.
  legs: The legs keep still.
  mirror: same
count_money:
  whole: A person counts banknotes.
  head: The head is bowed.
  arms: The thumbs flick quickly between joined hands.
  legs: The legs keep still.
  mirror: same
cut_nails:
  whole: A person clips their fingernails.
  head: The head is bowed closely.
  arms: One hand works along the other's fingertips.
  legs: The legs keep still.
  mirror: same
cut_paper:
  whole: A person cuts paper with scissors.
  head: The head is bowed.
  arms: One hand snips forward while the other holds the sheet.
  legs: The legs keep still.
  mirror: same
snap_fingers:
  whole: A person snaps their fingers.
  head: The head and trunk stay upright.
  arms: One raised hand makes a small, sharp flick.
  legs: The legs keep still.
  mirror: same
open_bottle:
  whole: A person unscrews a bottle.
  head: The head looks at the hands.
  arms: One hand twists above the other.
  legs: The legs keep still.
  mirror: same
sniff:
  whole: A person smells something.
  head: The head leans to the hand.
  arms: One hand holds something under the nose.
  legs: The legs keep still.
  mirror: same
squat_down:
  whole: A person crouches down.
  head: The trunk sinks low.
  arms: The arms rest on the knees.
  legs: Both knees fold fully.
  mirror: same
toss_coin:
  whole: A person tosses a coin and catches it.
  head: The head looks up and down.
  arms: One hand flicks upwards and closes.
  legs: The legs keep still.
  mirror: same
fold_paper:
  whole: A person folds a sheet of paper.
  head: The head is bowed.
  arms: The hands bring two edges together and crease them.
  legs: The legs keep still.
  mirror: same
ball_up_paper:
  whole: A person crumples a sheet of paper.
  head: The head is bowed.
  arms: The hands squeeze and roll together.
  legs: The legs keep still.
  mirror: same
play_magic_cube:
  whole: A person twists a puzzle cube.
  head: The head is bowed.
  arms: Both wrists turn against each other before the chest.
  legs: The legs keep still.
  mirror: same
apply_cream_on_face:
  whole: A person rubs cream into their face.
  head: The chin lifts.
  arms: The hands make small circles on the cheeks.
  legs: The legs keep still.
  mirror: same
apply_cream_on_hand:
  whole: A person rubs cream into the back of a hand.
  head: The head looks at the hands.
  arms: One hand circles on top of the other.
  legs: The legs keep still.
  mirror: same
put_on_bag:
  whole: A person puts a bag on their back.
  head: The trunk twists.
  arms: Each arm in turn passes through a strap.
  legs: The legs keep still.
  mirror: same
take_off_bag:
  whole: A person takes a bag off their back.
  head: One shoulder drops.
  arms: The arms slip out of the straps and lower the bag.
  legs: The legs keep still.
  mirror: same
put_into_bag:
  whole: A person puts something into a bag.
  head: The head looks into the bag.
  arms: One hand goes in full and comes out empty.
  legs: The legs keep still.
  mirror: same
take_out_of_bag:
  whole: A person takes something out of a bag.
  head: The head looks into the bag.
  arms: One hand rummages and lifts something out.
  legs: The legs keep still.
  mirror: same
open_box:
  whole: A person opens a box.
  head: The head looks down.
  arms: The hands lift the flaps up and apart.
  legs: The legs keep still.
  mirror: same
move_heavy_object:
  whole: A person lifts and shifts a heavy load.
  head: The trunk stoops and strains.
  arms: Both arms hang taut round the load.
  legs: The knees bend, and the steps are short.
  mirror: same
shake_fist:
  whole: A person shakes a fist.
  head: The head juts forward.
  arms: One raised fist jerks back and forth.
  legs: The legs keep still.
  mirror: same
throw_up_hat:
  whole: A person throws a hat into the air.
  head: The head looks up.
  arms: One arm swings up and lets go.
  legs: The legs keep still.
  mirror: same
hands_up:
  whole: A person raises both hands in surrender.
  head: The head and trunk stay upright.
  arms: Both hands rise beside the head and stay.
  legs: The legs keep still.
  mirror: same
cross_arms:
  whole: A person folds their arms.
  head: The head and trunk stay upright.
  arms: The forearms lock across the chest.
  legs: The legs keep still.
  mirror: same
arm_circles:
  whole: A person circles their arms.
  head: The head and trunk stay upright.
  arms: The straight arms turn full circles from the shoulders.
  legs: The legs keep still.
  mirror: same
arm_swings:
  whole: A person swings their arms.
  head: The head and trunk stay upright.
  arms: The straight arms swing to and fro.
  legs: The legs keep still.
  mirror: same
run_on_spot:
  whole: A person runs without moving forward.
  head: The trunk bounces.
  arms: The bent arms pump.
  legs: The knees lift quickly in turn.
  mirror: same
butt_kicks:
  whole: A person kicks their heels up behind.
  head: The trunk bounces.
  arms: The arms are bent, or behind the hips.
  legs: Each heel in turn flicks up to the seat.
  mirror: same
cross_toe_touch:
  whole: A person touches each foot with the opposite hand.
  head: The trunk folds and twists.
  arms: One arm reaches down across while the other points up.
  legs: The straight legs stand wide.
  mirror: same
side_kick:
  whole: A person kicks to the side.
  head: The trunk tilts the other way.
  arms: The arms rise for balance.
  legs: One leg swings out sideways.
  mirror: same
yawn:
  whole: A person yawns.
  head: The head tips slowly back.
  arms: One hand covers the mouth.
  legs: The legs keep still.
  mirror: same
stretch:
  whole: A person stretches their whole body.
  head: The back arches.
  arms: Both arms reach slowly up and out.
  legs: The legs straighten.
  mirror: same
blow_nose:
  whole: A person blows their nose.
  head: The head dips.
  arms: Both hands press at the nose.
  legs: The legs keep still.
  mirror: same
hit_with_object:
  whole: A person hits another person with something.
  head: The other ducks.
  arms: One arm rises and strikes down.
  legs: The legs step in.
  mirror: same
wield_knife:
  whole: A person threatens another person with a knife.
  head: The other leans away.
  arms: One arm jabs and sweeps at waist height.
  legs: The other backs off.
  mirror: same
knock_over:
  whole: A person barges into another person.
  head: The two shoulders collide.
  arms: The arms are held in.
  legs: The other stumbles aside.
  mirror: same
grab_stuff:
  whole: A person snatches something from another person.
  head: The trunk lunges and turns away.
  arms: One arm grabs and yanks back.
  legs: The legs hurry off.
  mirror: same
shoot_with_gun:
  whole: A person aims a gun at another person.
  head: The head sights along the arm.
  arms: The straight arms point at the other and hold.
  legs: The legs keep still.
  mirror: same
step_on_foot:
  whole: A person treads on another person's foot.
  head: The other bends down.
  arms: The arms hang at the sides.
  legs: One foot stamps and the other's jerks away.
  mirror: same
high_five:
  whole: A person slaps palms with another person.
  head: The two face each other.
  arms: Two raised hands meet overhead.
  legs: The legs keep still.
  mirror: same
cheers_and_drink:
  whole: A person clinks glasses with another person and drinks.
  head: Both heads tip back.
  arms: Two hands meet, then go to the mouths.
  legs: The legs keep still.
  mirror: same
carry_together:
  whole: A person carries a load with another person.
  head: Both trunks stoop and rise together.
  arms: The arms hold the load between them.
  legs: The legs shuffle in step.
  mirror: same
take_photo:
  whole: A person photographs another person.
  head: One head is behind the hands while the other poses.
  arms: Both hands hold a camera at eye level.
  legs: The legs keep still.
  mirror: same
follow:
  whole: A person walks behind another person.
  head: Both face the same way.
  arms: The arms swing at the sides.
  legs: The legs keep the other's pace.
  mirror: same
whisper:
  whole: A person whispers in another person's ear.
  head: The head leans close to the other's.
  arms: One hand cups the mouth.
  legs: The legs keep still.
  mirror: same
exchange_things:
  whole: A person swaps things with another person.
  head: The two face each other.
  arms: Each holds out one hand and takes with the other.
  legs: The legs keep still.
  mirror: same
support_person:
  whole: A person helps another person to walk.
  head: One trunk leans on the other.
  arms: The hands hold the other's arm.
  legs: The legs step slowly together.
  mirror: same
rock_paper_scissors:
  whole: A person plays rock-paper-scissors with another person.
  head: The two face each other.
  arms: Each pumps a fist and throws out a shape.
  legs: The legs keep still.
  mirror: same
