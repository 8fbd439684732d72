#include "converter/lower/delegation.h"

namespace mote::convert {

Items lower_as(Context c, std::string_view name, Items inputs) {
  c.inputs = std::move(inputs);
  const Operator* newest = nullptr;
  for (const Operator& candidate : all_operators()) {
    if (candidate.name == name) newest = &candidate;
  }
  return newest->lower(c).items;
}

Value as_operator(const Context& c, std::string_view name, Items inputs) {
  return lower_as(c, name, std::move(inputs)).front().parts.front();
}

}  // namespace mote::convert
