#pragma once

#include "converter/host/array.h"

namespace mote::convert {

// A file as the runs of bytes that make it up, in order.
using Pieces = std::vector<std::shared_ptr<const Bytes>>;

uint64_t file_size(const Pieces& pieces);
// Lets go of each piece once it is copied, so that the file is not held twice.
Bytes whole_file(Pieces pieces);

}  // namespace mote::convert
