"""usage: user_files.py FOLDER

Writes the files that playground.test.mjs gives the page, with the libraries that users write them with.
"""

import os
import sys
import wave

import numpy as np
from onnx import numpy_helper
from PIL import Image

os.chdir(sys.argv[1])
np.save("doubles.npy", np.asfortranarray([[1.5, 2.5, 3.5], [4.5, 5.5, 6.5]]).astype(">f8"))
np.save("wrong.npy", np.zeros((2, 4), np.float32))
np.savez_compressed("both.npz", x=np.full((1, 3), 7, np.float32), n=np.int64([2**53 + 1]))
with open("n.pb", "wb") as file:
    file.write(numpy_helper.from_array(np.int64([-5])).SerializeToString())
Image.new("RGB", (70, 30), (255, 0, 51)).save("colour.png")
with wave.open("tone.wav", "wb") as sound:
    sound.setparams((2, 2, 16000, 0, "NONE", ""))
    sound.writeframes(np.tile(np.int16([16384, 0]), 800).tobytes())
