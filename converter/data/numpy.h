// NumPy's .npy and .npz files. Failures throw Error.
#pragma once

#include <functional>

#include "converter/data/messages.h"
#include "converter/host/array.h"

namespace mote::convert {

bool is_npy(std::span<const uint8_t> file);
bool is_npz(std::span<const uint8_t> file);

// Versions 1 to 3, in either byte order and either axis order.
Array read_npy(std::span<const uint8_t> file);

// One array of an .npz file, as it is stored.
struct NpzMember {
  std::string name;
  std::span<const uint8_t> stored;
  bool is_deflated;
  size_t size;
  uint32_t checksum;
};

// For a host that cannot inflate at once: the members in the file's order, and one of them from its inflated bytes.
std::vector<NpzMember> list_npz(std::span<const uint8_t> file);
Array read_member(const NpzMember& member, std::span<const uint8_t> bytes);

// The arrays by name, in the file's order. `inflate` is given raw DEFLATE data, and the size that it should reach.
using Inflate = std::function<Bytes(std::span<const uint8_t> compressed, size_t size)>;
std::vector<std::pair<std::string, Array>> read_npz(std::span<const uint8_t> file, const Inflate& inflate);

// Types that NumPy lacks are widened, exactly: small floats to float32, and 2- and 4-bit integers to 8 bits.
Bytes write_npy(const Array& array);

}  // namespace mote::convert
