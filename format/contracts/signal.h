// Kernels for signals.
#pragma once

#include "format/contract.h"

namespace mote {

// Frames of x [batch, samples, 1], each as long as the window, are multiplied by it, padded with zeros and transformed.
// The output is [batch, frames, bins, 2] for complex values, and otherwise [batch, frames, bins or bands].
MOTE_CONTRACT(kSpectrogram, Spectrogram, (x, window), .rows = Rows::kWindow, .takes_epilogue = true);
MOTE_SLOTS(kSpectrogram, spectrogram_f32);

}  // namespace mote
