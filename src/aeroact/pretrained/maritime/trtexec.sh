#!/bin/sh
# Builds and times TensorRT engines where aeroact cannot run, as on a Xavier NX (JetPack 5). Run it in this directory.
# The engines are float32. Add --fp16 only after comparing a model's outputs with those in its .npz file.
set -e
PATH="$PATH:/usr/src/tensorrt/bin"
trtexec --onnx=classifier.onnx --saveEngine=classifier.plan --noTF32 --minShapes=windows:1x16x17x3 --optShapes=windows:1x16x17x3 --maxShapes=windows:1x16x17x3
