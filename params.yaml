# aeroact's docs/parameters.md explains each parameter and its default.
dataset:
  format: signals                 # signals | videos | store | bvh | pyskl | ntu | ...: see docs/datasets.md
  path: null                      # videos: a directory per class, or a label CSV; signals: a book (null: ICAO)
  split: 1                        # the dataset's own, by number or name | cross_subject | leave_one_subject_out | hold_out
  fold: 1                         # for those three protocols: the fold of subjects, or the repetition
  frame_rate: null                # for skeleton files without timestamps; null: the format's default
  clips_per_signal: 36            # training clips that `signals` generates
  cameras_per_take: 8             # clips that `bvh` simulates from each file
  motion_capture: null            # signals: a directory of BVH files, as no_action and as the body under the signals
  classes: null                   # a list of the classes to use; null: all
  subject_pattern: null           # a regular expression that extracts the subject from a video's path
  gaps: unknown                   # label of unlabelled time: unknown | no_action
  descriptions: descriptions.yaml
  validation_share: 0.1           # fractions, held out only if the data has no such split
  test_share: 0.2
  seed: 0

preprocess:
  blur: 0.0                       # Gaussian sigma, in pixels
  grayscale: false

views:                            # each view costs another extraction of its clips
  test: []                        # lighting, haze, rain, shadow, occlusion, height_15 (percentage of the frame height)
  train: []
  seed: 0

perception:
  weights: yolo11n-pose.pt
  detector: null                  # sea, thermal or a detector's file; null: detect with `weights`
  classes: null                   # the person classes of `detector`, which it requires; null: select them by name
  keypoints: null                 # rtmpose-s.zip, or an ONNX file from MMPose; null: YOLO's keypoints
  rate: 15.0                      # frames processed per second of video, or `all`
  min_score: 0.35                 # detection score needed to start a track
  search_seconds: 0.5             # interval between full-frame detections
  sweep_seconds: 1.9              # period of the tile scan, for small people; null: disabled
  turned_sweep_seconds: 12.0      # period of the rotated scan, for people who lie or swim; null: disabled
  memory_seconds: 2.0             # how long an occluded person keeps their track id

window:
  sampling: auto                  # auto | sliding | whole (one window per clip)
  travel: auto                    # auto | true (keep the person's translation, less the camera's) | false
  upright: auto                   # auto | true (remove up to 35 degrees of camera roll) | false
  falls: auto                     # auto, or a list of the classes whose events require a descent
  seconds: auto                   # auto, or the window length
  frames: 16
  stride: 0.2                     # seconds between window starts
  min_confidence: 0.2             # a joint with a lower confidence counts as missing

features:
  table_rows: 20000               # maximum row count of data/features/geometry.parquet

text:
  encoder: ViT-B-32-quickgelu     # an open_clip model, or google-bert/bert-base-uncased; null: no text loss
  pretrained: openai

train:
  model: msg_gcn                  # msg_gcn | ef_argcn | kda_cnn | st_gcn | ctr_gcn
  init_from: auto                 # auto (`motion` where it fits) | motion | icao | maritime | a bundle | null (scratch)
  seed: 0
  epochs: auto                    # auto, or a count
  batch_size: 32
  no_action_share: 0.25           # minimum fraction of the training windows that are no_action
  hard_negative_fraction: 0.0     # fraction of the training windows that are mined from whole clips of no_action
  recipe: one_cycle               # one_cycle (AdamW) | muon (one cycle with Muon) | paper (Adam with step decay)
  learning_rate: 0.003
  backbone_rate: 0.3              # factor of the learning rate for pretrained weights; 0 freezes them
  weight_decay: 0.3
  label_smoothing: 0.1
  mixup: 0.8
  text_weight: 0.1
  centre_text: true
  augment:
    mirror: true                  # flips only samples whose mirrored class is known
    rotation: 6.0                 # degrees
    yaw: 60.0                     # degrees about the vertical axis, for 3-D skeletons
    stretch: 0.2                  # relative scaling of each axis
    tempo: 0.15                   # relative change in speed
    joint_dropout: 0.05
    view_share: 0.3               # fraction of windows drawn from views.train
  msg_gcn:
    width: 0.5                    # 1.0 is the paper's size
    heads: 4
    enhanced_dynamics: true
    bones: true                   # an input that is not in the paper
    joint_type: true
    frame_index: true
    pooling: both                 # none | global | parts | both
    temporal_layers: 3
    dropout: 0.2
  ef_argcn:
    width: 0.5                    # 1.0 is the paper's size
    streams: [joint, joint_velocity, bone, bone_velocity, angle]  # also: angle_velocity
    angles: [local, centre, pairwise]
    depth: 3
    attention: arfam              # arfam | self_attention | none
    attention_layers: all         # all, or a list of layers numbered from 1
    attention_heads: 1            # for self_attention
    skeleton_graph: false         # average the learned adjacency with the skeleton's
    joint_type: true
    frame_index: true
    activation: relu              # relu | sigmoid, in the fusion layers
    pool_joints: before_time      # before_time | after_time (much slower)
    dropout: 0.2
  kda_cnn:
    descriptors: [orientation, speed, fiducials, point_cloud]
    kda: true
    landmarks: 1024               # landmark frames of the Nystroem approximation
    gamma: 1.0
    shrinkage: 0.1
    dropout: 0.2
  st_gcn:
    width: 0.5                    # 1.0 is the paper's size
    dropout: 0.0
  ctr_gcn:
    width: 0.5                    # 1.0 is the paper's size

robustness:                       # perturbations that `evaluate` measures; [] skips one
  missing_joints: [0.1, 0.2, 0.3]
  speeds: [0.75, 1.5, 2.0]
  window_shares: [0.5, 0.75]

events:
  recall: 0.9                     # fraction of correct validation windows that passes each initial threshold
  false_event_cost: 1.0           # of a false event relative to a missed action, when thresholds are tuned
  min_seconds: 0.4                # how long windows must agree to start an event
  bridge_seconds: 0.6             # the longest gap that does not end an event
  report_all: false               # report a person who is classified as no_action too, as a sighting
