# Model-written descriptions of UAV-Human's classes, ordered by class number, under its authors' names.
drink:
  whole: A person raises a cup to the mouth and drinks.
  head: The head tips back.
  arms: One hand rises to the mouth and stays there.
  legs: The legs keep still.
  mirror: same
eat_snacks:
  whole: A person brings food to the mouth again and again.
  head: The head dips towards the hand.
  arms: One hand goes back and forth between chest and mouth.
  legs: The legs keep still.
  mirror: same
brush_hair:
  whole: A person draws a brush through the hair.
  head: The head tilts to one side.
  arms: One hand strokes from the crown downwards.
  legs: The legs keep still.
  mirror: same
drop_something:
  whole: A person lets something fall from the hand.
  head: The head looks down after it.
  arms: One hand opens at waist height.
  legs: The legs keep still.
  mirror: same
pick_up_something:
  whole: A person bends down and lifts something from the floor.
  head: The trunk folds forward and rises.
  arms: One arm reaches to the floor.
  legs: The knees bend and straighten.
  mirror: same
throw_away_something:
  whole: A person tosses something aside.
  head: The head and trunk stay upright.
  arms: One arm flicks outwards and lets go.
  legs: The legs keep still.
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
applaud:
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
put_on_a_coat:
  whole: A person puts on a jacket.
  head: The trunk twists from side to side.
  arms: Each arm in turn reaches back into a sleeve.
  legs: The legs keep still.
  mirror: same
take_off_a_coat:
  whole: A person takes off a jacket.
  head: The shoulders shrug back.
  arms: The arms slide down behind the back and pull free.
  legs: The legs keep still.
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
put_on_a_hat:
  whole: A person sets a hat on the head.
  head: The head dips a little.
  arms: The hands carry something up to the crown and press it down.
  legs: The legs keep still.
  mirror: same
take_off_a_hat:
  whole: A person lifts a hat off the head.
  head: The head and trunk stay upright.
  arms: One hand rises to the crown, lifts and comes down holding it.
  legs: The legs keep still.
  mirror: same
throw_away_a_hat:
  whole: A person throws a hat into the air.
  head: The head looks up.
  arms: One arm swings up and lets go.
  legs: The legs keep still.
  mirror: same
cheer:
  whole: A person throws both arms up in joy.
  head: The head lifts.
  arms: Both fists shoot above the head.
  legs: The knees bounce.
  mirror: same
wave_hands:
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
reach_into_pockets:
  whole: A person takes something from their own pocket.
  head: The head glances down.
  arms: One hand slides down at the hip and comes out again.
  legs: The legs keep still.
  mirror: same
jump_on_single_leg:
  whole: A person jumps repeatedly on one foot.
  head: The trunk bobs.
  arms: The arms are held out for balance.
  legs: One leg stays folded while the other springs.
  mirror: same
jump_on_two_legs:
  whole: A person jumps from both feet.
  head: The trunk dips and shoots upwards.
  arms: The arms swing up.
  legs: Both knees bend and push off together.
  mirror: same
make_a_phone_call:
  whole: A person holds a phone to the ear.
  head: The head tilts towards the hand.
  arms: One hand rises to the ear and stays.
  legs: The legs keep still.
  mirror: same
play_with_cell_phones:
  whole: A person taps on a phone.
  head: The head is bowed.
  arms: The hands stay close together before the chest.
  legs: The legs keep still.
  mirror: same
point_somewhere:
  whole: A person points at something.
  head: The head turns the same way.
  arms: One arm straightens and holds its aim.
  legs: The legs keep still.
  mirror: same
look_at_the_watch:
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
bow:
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
salute:
  whole: A person salutes.
  head: The head and trunk stay upright.
  arms: One hand snaps to the brow with the elbow out.
  legs: The heels are together.
  mirror: same
cross_palms_together:
  whole: A person presses the palms together.
  head: The head bows slightly.
  arms: The hands meet before the chest and stay.
  legs: The legs keep still.
  mirror: same
cross_arms_in_front_to_say_no:
  whole: A person crosses the forearms to say stop.
  head: The head and trunk stay upright.
  arms: The forearms form an X before the chest.
  legs: The legs keep still.
  mirror: same
wear_headphones:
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
make_a_shh_sign:
  whole: A person asks for silence.
  head: The head and trunk stay upright.
  arms: One finger rises to the lips and stays.
  legs: The legs keep still.
  mirror: same
touch_the_hair:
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
make_an_ok_sign:
  whole: A person makes an OK sign.
  head: The head and trunk stay upright.
  arms: One raised hand joins thumb and forefinger in a ring.
  legs: The legs keep still.
  mirror: same
make_a_victory_sign:
  whole: A person makes a victory sign.
  head: The head and trunk stay upright.
  arms: One raised hand shows two spread fingers.
  legs: The legs keep still.
  mirror: same
punch_with_fists:
  whole: A person shakes a fist.
  head: The head juts forward.
  arms: One raised fist jerks back and forth.
  legs: The legs keep still.
  mirror: same
figure_snap:
  whole: A person snaps their fingers.
  head: The head and trunk stay upright.
  arms: One raised hand makes a small, sharp flick.
  legs: The legs keep still.
  mirror: same
open_the_bottle:
  whole: A person unscrews a bottle.
  head: The head looks at the hands.
  arms: One hand twists above the other.
  legs: The legs keep still.
  mirror: same
smell:
  whole: A person smells something.
  head: The head leans to the hand.
  arms: One hand holds something under the nose.
  legs: The legs keep still.
  mirror: same
squat:
  whole: A person crouches down.
  head: The trunk sinks low.
  arms: The arms rest on the knees.
  legs: Both knees fold fully.
  mirror: same
apply_cream_to_face:
  whole: A person rubs cream into their face.
  head: The chin lifts.
  arms: The hands make small circles on the cheeks.
  legs: The legs keep still.
  mirror: same
apply_cream_to_hands:
  whole: A person rubs cream into the back of a hand.
  head: The head looks at the hands.
  arms: One hand circles on top of the other.
  legs: The legs keep still.
  mirror: same
grasp_a_bag:
  whole: A person picks up a bag.
  head: The trunk dips to one side and rises.
  arms: One arm reaches down and lifts a handle.
  legs: The legs keep still.
  mirror: same
put_down_a_bag:
  whole: A person sets a bag on the ground.
  head: The trunk dips to one side and rises.
  arms: One arm lowers a handle and lets go.
  legs: The legs keep still.
  mirror: same
put_something_into_a_bag:
  whole: A person puts something into a bag.
  head: The head looks into the bag.
  arms: One hand goes in full and comes out empty.
  legs: The legs keep still.
  mirror: same
take_something_out_of_a_bag:
  whole: A person takes something out of a bag.
  head: The head looks into the bag.
  arms: One hand rummages and lifts something out.
  legs: The legs keep still.
  mirror: same
open_a_box:
  whole: A person opens a box.
  head: The head looks down.
  arms: The hands lift the flaps up and apart.
  legs: The legs keep still.
  mirror: same
move_a_box:
  whole: A person lifts and shifts a heavy load.
  head: The trunk stoops and strains.
  arms: Both arms hang taut round the load.
  legs: The knees bend, and the steps are short.
  mirror: same
put_up_hands:
  whole: A person raises both hands in surrender.
  head: The head and trunk stay upright.
  arms: Both hands rise beside the head and stay.
  legs: The legs keep still.
  mirror: same
put_hands_on_hips:
  whole: A person stands with hands on hips.
  head: The head and trunk stay upright.
  arms: The hands rest on the hips with the elbows out.
  legs: The legs keep still.
  mirror: same
wrap_arms_around:
  whole: A person folds their arms.
  head: The head and trunk stay upright.
  arms: The forearms lock across the chest.
  legs: The legs keep still.
  mirror: same
shake_arms:
  whole: A person shakes their arms loose.
  head: The head and trunk stay upright.
  arms: The hanging arms quiver and flap.
  legs: The legs keep still.
  mirror: same
step_on_the_spot_walk:
  whole: A person marches without moving forward.
  head: The head and trunk stay upright.
  arms: The arms swing at the sides.
  legs: The knees lift slowly in turn.
  mirror: same
kick_aside:
  whole: A person kicks to the side.
  head: The trunk tilts the other way.
  arms: The arms rise for balance.
  legs: One leg swings out sideways.
  mirror: same
kick_backward:
  whole: A person kicks their heels up behind.
  head: The trunk bounces.
  arms: The arms are bent, or behind the hips.
  legs: Each heel in turn flicks up to the seat.
  mirror: same
cough:
  whole: A person coughs.
  head: The chest jerks several times.
  arms: A fist covers the mouth.
  legs: The legs keep still.
  mirror: same
sneeze:
  whole: A person sneezes.
  head: The head tips back and snaps forward once.
  arms: The hands fly to the nose.
  legs: The legs keep still.
  mirror: same
yawn:
  whole: A person yawns.
  head: The head tips slowly back.
  arms: One hand covers the mouth.
  legs: The legs keep still.
  mirror: same
blow_nose:
  whole: A person blows their nose.
  head: The head dips.
  arms: Both hands press at the nose.
  legs: The legs keep still.
  mirror: same
stagger:
  whole: A person walks unsteadily.
  head: The trunk lurches from side to side.
  arms: The arms swing loosely for balance.
  legs: The steps are uneven and cross each other.
  mirror: same
headache:
  whole: A person holds an aching head.
  head: The head droops.
  arms: A hand presses the temple or forehead.
  legs: The legs keep still.
  mirror: same
chest_discomfort:
  whole: A person clutches their chest.
  head: The trunk hunches forward.
  arms: A hand presses the chest.
  legs: The legs keep still.
  mirror: same
backache:
  whole: A person holds an aching back.
  head: The trunk stoops or arches stiffly.
  arms: A hand presses the lower back.
  legs: The legs keep still.
  mirror: same
neck_ache:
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
use_a_fan:
  whole: A person fans their face.
  head: The chin lifts.
  arms: One hand flaps quickly beside the face.
  legs: The legs keep still.
  mirror: same
stretch_body:
  whole: A person stretches their whole body.
  head: The back arches.
  arms: Both arms reach slowly up and out.
  legs: The legs straighten.
  mirror: same
punching_someone:
  whole: A person punches or slaps another person.
  head: The trunk twists forward while the other recoils.
  arms: One arm shoots out at head height.
  legs: The legs step in.
  mirror: same
kicking_someone:
  whole: A person kicks another person.
  head: The trunk leans back while the other recoils.
  arms: The arms rise for balance.
  legs: One leg swings up at the other.
  mirror: same
pushing_someone:
  whole: A person shoves another person.
  head: The trunk leans in while the other tips back.
  arms: Both arms straighten at chest height.
  legs: The pushed one stumbles back.
  mirror: same
slap_someone_on_the_back:
  whole: A person pats another person on the back.
  head: The other's head turns round.
  arms: One hand taps at shoulder height.
  legs: The legs keep still.
  mirror: same
point_someone:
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
give_something_to_someone:
  whole: A person hands something to another person.
  head: The two face each other.
  arms: One arm holds it out and the other's arm takes it.
  legs: The legs keep still.
  mirror: same
steal_something_from_others_pocket:
  whole: A person steals from another person's pocket.
  head: The trunk stoops behind the other.
  arms: One hand creeps to the other's hip.
  legs: The legs approach softly.
  mirror: same
rob_something_from_someone:
  whole: A person snatches something from another person.
  head: The trunk lunges and turns away.
  arms: One arm grabs and yanks back.
  legs: The legs hurry off.
  mirror: same
shake_hands:
  whole: A person shakes hands with another person.
  head: The two face each other.
  arms: Two joined hands pump at waist height.
  legs: The legs keep still.
  mirror: same
walk_toward_someone:
  whole: A person walks up to another person.
  head: The two trunks draw nearer.
  arms: The arms swing at the sides.
  legs: The legs step towards each other.
  mirror: same
walk_away_from_someone:
  whole: A person walks away from another person.
  head: The two trunks turn and part.
  arms: The arms swing at the sides.
  legs: The legs step away from each other.
  mirror: same
hit_someone_with_something:
  whole: A person hits another person with something.
  head: The other ducks.
  arms: One arm rises and strikes down.
  legs: The legs step in.
  mirror: same
threat_some_with_a_knife:
  whole: A person threatens another person with a knife.
  head: The other leans away.
  arms: One arm jabs and sweeps at waist height.
  legs: The other backs off.
  mirror: same
bump_into_someone:
  whole: A person barges into another person.
  head: The two shoulders collide.
  arms: The arms are held in.
  legs: The other stumbles aside.
  mirror: same
walk_side_by_side:
  whole: A person walks beside another person.
  head: Both face the same way.
  arms: The arms swing at the sides.
  legs: The legs keep in step.
  mirror: same
high_five:
  whole: A person slaps palms with another person.
  head: The two face each other.
  arms: Two raised hands meet overhead.
  legs: The legs keep still.
  mirror: same
drink_a_toast:
  whole: A person clinks glasses with another person and drinks.
  head: Both heads tip back.
  arms: Two hands meet, then go to the mouths.
  legs: The legs keep still.
  mirror: same
move_something_with_someone:
  whole: A person carries a load with another person.
  head: Both trunks stoop and rise together.
  arms: The arms hold the load between them.
  legs: The legs shuffle in step.
  mirror: same
take_a_phone_for_someone:
  whole: A person photographs another person.
  head: One head is behind the hands while the other poses.
  arms: Both hands hold a camera at eye level.
  legs: The legs keep still.
  mirror: same
stalk_someone:
  whole: A person walks behind another person.
  head: Both face the same way.
  arms: The arms swing at the sides.
  legs: The legs keep the other's pace.
  mirror: same
whisper_in_someones_ear:
  whole: A person whispers in another person's ear.
  head: The head leans close to the other's.
  arms: One hand cups the mouth.
  legs: The legs keep still.
  mirror: same
exchange_something_with_someone:
  whole: A person swaps things with another person.
  head: The two face each other.
  arms: Each holds out one hand and takes with the other.
  legs: The legs keep still.
  mirror: same
lend_an_arm_to_support_someone:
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
hover:
  whole: A person signals a drone to hover.
  head: The head and trunk stay upright.
  arms: Both arms are held straight out to the sides.
  legs: The legs keep still.
  mirror: same
land:
  whole: A person signals a drone to land.
  head: The head and trunk stay upright.
  arms: Both arms are crossed low in front.
  legs: The legs keep still.
  mirror: same
land_at_designated_locations:
  whole: A person shows a drone where to land.
  head: The head turns towards the place.
  arms: The arms point down at one spot.
  legs: The legs keep still.
  mirror: same
move_forward:
  whole: A person signals a drone to come forward.
  head: The head and trunk stay upright.
  arms: The forearms beckon repeatedly towards the head.
  legs: The legs keep still.
  mirror: same
move_backward:
  whole: A person signals a drone to go back.
  head: The head and trunk stay upright.
  arms: The palms push repeatedly away from the body.
  legs: The legs keep still.
  mirror: same
move_left:
  whole: A person signals a drone to move left.
  head: The head and trunk stay upright.
  arms: One arm is held out to that side while the other swings towards it.
  legs: The legs keep still.
  mirror: move_right
move_right:
  whole: A person signals a drone to move right.
  head: The head and trunk stay upright.
  arms: One arm is held out to that side while the other swings towards it.
  legs: The legs keep still.
  mirror: move_left
ascend:
  whole: A person signals a drone to climb.
  head: The head and trunk stay upright.
  arms: The outstretched arms sweep repeatedly upwards.
  legs: The legs keep still.
  mirror: same
descend:
  whole: A person signals a drone to sink.
  head: The head and trunk stay upright.
  arms: The outstretched arms beat repeatedly downwards.
  legs: The legs keep still.
  mirror: same
accelerate:
  whole: A person signals a drone to speed up.
  head: The head and trunk stay upright.
  arms: The arm makes quick, urging strokes.
  legs: The legs keep still.
  mirror: none
decelerate:
  whole: A person signals a drone to slow down.
  head: The head and trunk stay upright.
  arms: The lowered hands pat the air.
  legs: The legs keep still.
  mirror: none
come_over_here:
  whole: A person calls someone over.
  head: The head and trunk stay upright.
  arms: One arm reaches out and sweeps back to the chest.
  legs: The legs keep still.
  mirror: same
stay_where_you_are:
  whole: A person tells someone to stay put.
  head: The head and trunk stay upright.
  arms: A flat palm is held out and kept still.
  legs: The legs keep still.
  mirror: same
rear_right_turn:
  whole: A person signals a drone to turn its rear to the right.
  head: The head and trunk stay upright.
  arms: One arm points down while the other sweeps from overhead.
  legs: The legs keep still.
  mirror: rear_left_turn
rear_left_turn:
  whole: A person signals a drone to turn its rear to the left.
  head: The head and trunk stay upright.
  arms: One arm points down while the other sweeps from overhead.
  legs: The legs keep still.
  mirror: rear_right_turn
abandon_landing:
  whole: A person waves a drone off its landing.
  head: The head and trunk stay upright.
  arms: Both arms cross and uncross above the head.
  legs: The legs keep still.
  mirror: same
all_clear:
  whole: A person signals that all is clear.
  head: The head and trunk stay upright.
  arms: One hand is raised with the thumb up.
  legs: The legs keep still.
  mirror: none
not_clear:
  whole: A person signals that the way is not clear.
  head: The head and trunk stay upright.
  arms: One arm is held out with the thumb down.
  legs: The legs keep still.
  mirror: none
have_command:
  whole: A person signals that they are in command.
  head: The head and trunk stay upright.
  arms: One open hand is held above the shoulder.
  legs: The legs keep still.
  mirror: none
follow_me:
  whole: A person signals to be followed.
  head: The head looks back over the shoulder.
  arms: One arm sweeps forward overhead.
  legs: The legs begin to walk.
  mirror: same
turn_left:
  whole: A person signals a drone to turn left.
  head: The head and trunk stay upright.
  arms: One arm points to that side while the other beckons.
  legs: The legs keep still.
  mirror: turn_right
turn_right:
  whole: A person signals a drone to turn right.
  head: The head and trunk stay upright.
  arms: One arm points to that side while the other beckons.
  legs: The legs keep still.
  mirror: turn_left
throw_litter:
  whole: A person drops rubbish in passing.
  head: The head and trunk stay upright.
  arms: One hand flicks something to the ground.
  legs: The legs walk on.
  mirror: same
dig_a_hole:
  whole: A person digs with a spade.
  head: The trunk stoops and rises.
  arms: Both hands drive a shaft down and heave it aside.
  legs: One foot presses down.
  mirror: same
mow:
  whole: A person cuts grass.
  head: The trunk stoops and turns.
  arms: The arms sweep low from side to side.
  legs: The legs edge forward.
  mirror: same
set_on_fire:
  whole: A person lights a fire.
  head: The trunk bends low.
  arms: One hand reaches to the ground and draws back.
  legs: The legs crouch.
  mirror: same
smoke:
  whole: A person smokes a cigarette.
  head: The chin lifts.
  arms: One hand goes slowly to the lips and away.
  legs: The legs keep still.
  mirror: same
cut_the_tree:
  whole: A person chops at a tree.
  head: The trunk twists with each stroke.
  arms: Both hands swing an axe sideways.
  legs: The legs stand wide.
  mirror: same
fishing:
  whole: A person casts a line and waits.
  head: The head and trunk stay upright.
  arms: Both hands swing a rod forward and hold it.
  legs: The legs keep still.
  mirror: same
pick_a_lock:
  whole: A person picks a lock.
  head: The trunk stoops close.
  arms: Both hands fiddle at one spot.
  legs: The legs keep still.
  mirror: same
pollute_walls:
  whole: A person daubs a wall.
  head: The head faces the wall.
  arms: One raised arm makes wide strokes.
  legs: The legs keep still.
  mirror: same
hold_someone_hostage:
  whole: A person holds another person hostage.
  head: The trunk presses behind the other.
  arms: One arm locks round the other's neck.
  legs: The two shuffle backwards.
  mirror: same
threat_someone_with_a_gun:
  whole: A person aims a gun at another person.
  head: The head sights along the arm.
  arms: The straight arms point at the other and hold.
  legs: The legs keep still.
  mirror: same
wave_a_goodbye:
  whole: A person waves goodbye.
  head: The head turns back.
  arms: One hand swings high above the shoulder.
  legs: The legs walk away.
  mirror: same
chase_someone:
  whole: A person runs after another person.
  head: Both trunks lean forward.
  arms: The bent arms pump.
  legs: The legs run.
  mirror: same
comfort_someone:
  whole: A person comforts another person.
  head: The head leans towards the other's bowed one.
  arms: One hand strokes the other's shoulder.
  legs: The legs keep still.
  mirror: same
drag_someone:
  whole: A person drags another person along.
  head: The trunk leans away from the load.
  arms: The taut arms pull the other.
  legs: The legs step heavily.
  mirror: same
sweep_the_floor:
  whole: A person sweeps with a broom.
  head: The trunk stoops.
  arms: The hands make short, low strokes.
  legs: The legs edge along.
  mirror: same
mop_the_floor:
  whole: A person mops the floor.
  head: The trunk stoops.
  arms: Both hands push and pull a long handle.
  legs: The legs edge backwards.
  mirror: same
bounce_the_ball:
  whole: A person bounces a ball.
  head: The trunk leans forward.
  arms: One hand pushes down in rhythm at hip height.
  legs: The knees are bent.
  mirror: same
shoot_at_the_basket:
  whole: A person shoots a basketball.
  head: The head looks up.
  arms: The hands lift the ball overhead and push it away.
  legs: The knees dip and spring.
  mirror: same
swing_the_racket:
  whole: A person swings a racket.
  head: The trunk turns.
  arms: One arm sweeps widely across the body.
  legs: The legs take a wide stance.
  mirror: same
leg_pressing:
  whole: A person stretches one leg in a lunge.
  head: The trunk presses downwards.
  arms: The hands rest on a knee.
  legs: One leg bends deeply and the other stays straight.
  mirror: same
escape_to_survive:
  whole: A person flees from danger.
  head: The trunk is hunched.
  arms: The arms shield the head.
  legs: The legs run.
  mirror: same
call_for_help:
  whole: A person waves for rescue.
  head: The head looks up.
  arms: Both arms swing widely overhead.
  legs: The legs stand or jump.
  mirror: same
wear_a_mask:
  whole: A person puts on a face mask.
  head: The head and trunk stay upright.
  arms: Both hands bring loops from the mouth to the ears.
  legs: The legs keep still.
  mirror: same
take_off_a_mask:
  whole: A person takes off a face mask.
  head: The head and trunk stay upright.
  arms: A hand unhooks a loop from the ear and comes down.
  legs: The legs keep still.
  mirror: same
bend_arms_around_someones_shoulder:
  whole: A person puts an arm round another person.
  head: The two trunks are side by side.
  arms: One arm lies across the other's shoulders.
  legs: The legs keep still.
  mirror: same
run:
  whole: A person runs.
  head: The trunk leans forward and bounces.
  arms: The bent arms pump.
  legs: The legs take long, quick strides.
  mirror: same
stab_someone_with_a_knife:
  whole: A person stabs another person.
  head: The other doubles over.
  arms: One arm thrusts at waist height.
  legs: The legs lunge.
  mirror: same
throw_a_frisbee:
  whole: A person throws a flying disc.
  head: The trunk unwinds.
  arms: One arm curls across the chest and flings out level.
  legs: One foot steps forward.
  mirror: same
carry_a_carrying_pole:
  whole: A person carries a load on a shoulder pole.
  head: The trunk is stiff and bobs.
  arms: One hand steadies the pole at the shoulder.
  legs: The legs take short steps.
  mirror: same
use_a_lever_to_lift_something:
  whole: A person prises something up with a lever.
  head: The trunk leans its weight down.
  arms: Both hands press a bar downwards.
  legs: The knees bend.
  mirror: same
walk:
  whole: A person walks.
  head: The head and trunk stay upright.
  arms: The arms swing at the sides.
  legs: The legs step in turn.
  mirror: same
open_an_umbrella:
  whole: A person opens an umbrella.
  head: The head looks up.
  arms: One hand slides up the shaft, and both lift it overhead.
  legs: The legs keep still.
  mirror: same
close_an_umbrella:
  whole: A person closes an umbrella.
  head: The head looks at the hands.
  arms: The hands lower the shaft and draw it shut.
  legs: The legs keep still.
  mirror: same
