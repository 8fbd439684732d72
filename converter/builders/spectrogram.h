// The float32 transform of a real signal's frames, with its tables made here.
#pragma once

#include "converter/builders/linear.h"
#include "format/contracts/signal.h"
#include "format/signal_generated.h"

namespace mote::convert {

// Whether the kernel takes transforms of this length: up to 32,768, and made of 2, 3 and 5.
bool has_real_transform(int64_t length);

// Parameters for all the complex bins of such a length.
fb::SpectrogramT spectrogram_params(int64_t length, int64_t hop);

// For float32 x [batch, samples, 1], and a window whose length is known.
Value spectrogram(Value x, Value window, const fb::SpectrogramT& params);
// The samples that each frame of a kSpectrogram node reads.
Window spectrogram_window(const Node& node);

}  // namespace mote::convert
