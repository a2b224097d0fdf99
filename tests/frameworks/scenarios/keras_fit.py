"""Fits a perceptron with Keras on TensorFlow."""

import keras
import numpy
import tensorflow as tf
from figures import OOM, hold, tell

FEATURES, HIDDEN, SAMPLES = 512, 4096, 4096


def build_model():
    hidden = [keras.layers.Dense(HIDDEN, activation="relu") for _ in range(2)]
    model = keras.Sequential([keras.Input((FEATURES,)), *hidden, keras.layers.Dense(10)])
    model.compile("adam", "mse", jit_compile=False)
    return model


def train(model):
    samples, targets = numpy.ones((SAMPLES, FEATURES), "f4"), numpy.ones((SAMPLES, 10), "f4")
    model.fit(samples, targets, batch_size=1024, epochs=2, verbose=0)


# Operations that run side by side would give each run a peak of its own.
tf.config.threading.set_inter_op_parallelism_threads(1)
model = build_model()
train(model)
tell(peak_in_use=tf.config.experimental.get_memory_info("GPU:0")["peak"])
hold()
if OOM:
    model(tf.ones((1 << 28, FEATURES)))  # @oom
