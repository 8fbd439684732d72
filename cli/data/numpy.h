// NumPy's .npy and .npz files. Failures throw convert::Error.
#pragma once

#include "converter/host/array.h"

namespace mote::cli {

bool is_npy(std::span<const uint8_t> file);
bool is_npz(std::span<const uint8_t> file);

// Versions 1 to 3, in either byte order and either axis order.
convert::Array read_npy(std::span<const uint8_t> file);

// The arrays by name, in the file's order.
std::vector<std::pair<std::string, convert::Array>> read_npz(std::span<const uint8_t> file);

// Types that NumPy lacks are widened, exactly: small floats to float32, and 2- and 4-bit integers to 8 bits.
convert::Bytes write_npy(const convert::Array& array);

}  // namespace mote::cli
