// What the attention operators of com.microsoft share. Caches are [batch, heads, tokens, size].
#pragma once

#include "converter/import/context.h"

namespace mote::convert {

// The attribute `scale`, for which zero stands for the default.
std::optional<float> fused_scale(const Context& c);

// The tokens `sources` [batch or 1, 1, length] of a cache.
Value gather_tokens(Value cache, Value sources);
// `buffer` with `fresh` in place of its tokens from `start`, a scalar or [batch, 1, 1].
Value overwritten_cache(Value buffer, Value fresh, Value start);

}  // namespace mote::convert
