#include "converter/lower/fused_heads.h"

#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"

namespace mote::convert {

std::optional<float> fused_scale(const Context& c) {
  const float scale = c.real("scale", 0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

Value gather_tokens(Value cache, Value sources) {
  const Value head = reshape(iota(size_between(cache, 0, 2)), {shape_of(cache, 0, 2), 1});
  return gather(merge_axes(cache, 0, 3), head * size_along(cache, 2) + sources);
}

Value overwritten_cache(Value buffer, Value fresh, Value start) {
  const Value room = size_along(buffer, 2);
  const Value end = start + size_along(fresh, 2);
  require(greater_equal(start, 0) & less_equal(end, room), "the new tokens do not fit in the cache");
  const Value token = iota(room);
  const Value is_fresh = greater_equal(token, start) & less(token, end);
  return gather_tokens(concat({buffer, fresh}, 2), where(is_fresh, token - start + room, token));
}

}  // namespace mote::convert
