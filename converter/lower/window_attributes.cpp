#include "converter/lower/window_attributes.h"

#include <algorithm>

#include "converter/builders/window.h"

namespace mote::convert {
namespace {

Ints checked(const char* name, Ints values, size_t count, int64_t least) {
  if (values.size() != count) invalid(name, " is ", values, " but must have ", count, " entries");
  for (const int64_t value : values) {
    if (value < least) invalid(name, " is ", values, " but no entry may be below ", least);
    if (value > INT32_MAX) unsupported(name, " is ", values, ", which is too large");
  }
  return values;
}

// Some exporters write an empty list for the default.
Ints read_list(const Context& context, const char* name, size_t count, int64_t least) {
  const Ints values = context.integers(name);
  return checked(name, values.empty() ? Ints(count, least) : values, count, least);
}

}  // namespace

AutoPad read_auto_pad(const Context& context) {
  if (context.text("auto_pad", "").empty()) return AutoPad::kNotSet;
  return static_cast<AutoPad>(context.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}));
}

Window read_window(const Context& context, const Ints& kernel) {
  const size_t rank = kernel.size();
  if (rank == 0) invalid("the window must have at least one axis");
  const Ints pads = read_list(context, "pads", 2 * rank, 0);
  const auto middle = pads.begin() + static_cast<ptrdiff_t>(rank);
  return {.kernel = checked("kernel_shape", kernel, rank, 1),
          .strides = read_list(context, "strides", rank, 1),
          .dilations = read_list(context, "dilations", rank, 1),
          .pads_before = {pads.begin(), middle},
          .pads_after = {middle, pads.end()}};
}

Window read_window_over(const Context& context, const Ints& kernel, Value x) {
  const size_t rank = kernel.size();
  if (x.dims().size() != rank + 2) {
    invalid("the input has shape ", describe(x.dims()), " but a kernel of ", kernel, " needs rank ", rank + 2);
  }
  Window window = read_window(context, kernel);
  const AutoPad mode = read_auto_pad(context);
  window.ceil_mode = context.flag("ceil_mode");
  if (mode == AutoPad::kNotSet) return window;
  window.pads_before = window.pads_after = Ints(rank, 0);
  if (mode == AutoPad::kValid) return window;
  window.ceil_mode = false;
  Window known = window;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t stride = window.strides[axis];
    const Dim size = x.dims()[2 + axis];
    if (stride != 1 && !is_known(size)) {
      window.padding = mode == AutoPad::kSameUpper ? Window::Padding::kSameUpper : Window::Padding::kSameLower;
      return window;
    }
    const int64_t last = stride == 1 || size % stride == 0 ? stride : size % stride;
    const int64_t total = std::max<int64_t>(0, span_of(window, axis) - last);
    known.pads_before[axis] = (total + (mode == AutoPad::kSameLower ? 1 : 0)) / 2;
    known.pads_after[axis] = total - known.pads_before[axis];
  }
  return known;
}

Ints read_conv_kernel(const Context& c) {
  const Dims& dims = c[1].dims();
  if (dims.size() < 3 || dims.size() != c[0].dims().size()) {
    invalid("the input ", describe(c[0].dims()), " and the weights ", describe(dims),
            " must have the same rank, of at least 3");
  }
  const Dims found(dims.begin() + 2, dims.end());
  const Ints kernel = c.integers("kernel_shape");
  if (kernel.empty()) {
    if (!all_known(found)) unsupported("the kernel's shape is not known at conversion; give kernel_shape");
    return found;
  }
  bool agrees = kernel.size() == found.size();
  for (size_t axis = 0; agrees && axis < kernel.size(); ++axis) {
    agrees = !is_known(found[axis]) || found[axis] == kernel[axis];
  }
  if (!agrees) invalid("kernel_shape is ", kernel, " but the weights have shape ", describe(dims));
  return kernel;
}

int64_t read_groups(const Context& c) {
  const int64_t groups = c.integer("group", 1);
  if (groups < 1 || groups > INT32_MAX) invalid("group is ", groups, " but must be a positive number of channels");
  return groups;
}

}  // namespace mote::convert
