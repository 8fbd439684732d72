#include "runtime/core/type.h"

namespace mote {

const char* name_of(Type type) {
  // One string in the order of the enum, which is smaller than a table of pointers.
  const char* name =
      "nothing\0float32\0uint8\0int8\0uint16\0int16\0int32\0int64\0string\0bool\0float16\0float64\0uint32\0uint64\0"
      "complex64\0complex128\0bfloat16\0float8e4m3fn\0float8e4m3fnuz\0float8e5m2\0float8e5m2fnuz\0uint4\0int4\0"
      "float4e2m1\0float8e8m0\0uint2\0int2\0float6e2m3\0float6e3m2";
  if (type > kLastType) return "an unknown type";
  for (auto skipped = static_cast<int>(type); skipped > 0; ++name) {
    if (*name == '\0') --skipped;
  }
  return name;
}

}  // namespace mote
