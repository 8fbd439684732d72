#include "converter/builders/loops.h"

#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"

namespace mote::convert {

Values repeat(Value count, const Values& initial,
              const std::function<Values(Value index, const Values& variables)>& body) {
  Values first = {scalar(Type::kInt64, 0)};
  first.insert(first.end(), initial.begin(), initial.end());
  const Values outputs = loop(greater(count, 0), first, [&](const Values& variables) {
    const Values results = body(variables[0], {variables.begin() + 1, variables.end()});
    const auto stacked = results.begin() + std::ssize(initial);
    Values next = {variables[0] + 1};
    next.insert(next.end(), results.begin(), stacked);
    return Iteration{.go_on = less(next[0], count), .variables = next, .stacked = {stacked, results.end()}};
  });
  return {outputs.begin() + 1, outputs.end()};
}

}  // namespace mote::convert
