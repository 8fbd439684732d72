// The readers of input files: .npy, .npz and ONNX's .pb. Whatever is read must survive being written and read again.
#include <cstdlib>

#include "converter/data/numpy.h"
#include "converter/error.h"
#include "converter/onnx/value.h"
#include "firmware/host/host.h"

namespace {

using mote::convert::Array;

void check_round_trip(const Array& array) {
  const mote::convert::Bytes written = mote::convert::write_npy(array);
  try {
    const Array again = mote::convert::read_npy(written);
    if (again.dims != array.dims || (again.type == array.type && again.bytes && *again.bytes != *array.bytes))
      std::abort();
  } catch (const mote::convert::Error&) {
    // Widening may take an empty array's other dimensions past the limit.
    if (array.count() != 0) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::span file(data, size);
  try {
    if (mote::convert::is_npy(file)) {
      check_round_trip(mote::convert::read_npy(file));
    } else if (mote::convert::is_npz(file)) {
      for (const auto& [name, array] : mote::convert::read_npz(file, mote::firmware::inflate)) check_round_trip(array);
    } else if (size % 2 == 0) {
      check_round_trip(mote::convert::read_onnx_value(file, std::nullopt).tensor);
    } else {
      mote::convert::read_onnx_value(file, static_cast<mote::convert::Container>(1 + size % 3));
    }
  } catch (const mote::convert::Error&) {
  }
  return 0;
}
