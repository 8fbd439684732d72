#include "converter/builders/cache.h"

#include "converter/builders/movement.h"
#include "converter/graph/params.h"
#include "format/movement_generated.h"

namespace mote::convert {

Value extend(Value past, Value fresh, int64_t axis, Value starts, Value length) {
  if (past.type() != fresh.type() || past.rank() != fresh.rank()) {
    invalid("a cache of ", past.type(), " ", describe(past.dims()), " cannot take entries of ", fresh.type(), " ",
            describe(fresh.dims()));
  }
  Dims dims = fresh.dims();
  for (size_t at = 0; at < dims.size(); ++at) {
    if (is_known(past.dims()[at])) dims[at] = past.dims()[at];
  }
  dims[static_cast<size_t>(axis)] = starts ? iota(length).dim(0) : dim_sum(past.dim(axis), fresh.dim(axis));
  fb::AlongT params;
  params.axis = static_cast<uint8_t>(axis);
  return emit(make_node(slot::extend, {.past = past, .fresh = fresh, .starts = starts, .length = length}, params),
              past.type(), dims);
}

}  // namespace mote::convert
