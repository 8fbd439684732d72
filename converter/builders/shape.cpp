// Shapes as tensors, and views.
#include <algorithm>

#include "converter/builders/control.h"
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/sizes.h"
#include "converter/graph/params.h"
#include "converter/graph/symbols.h"
#include "format/movement_generated.h"

namespace mote::convert {

namespace {

using Kind = Symbol::Kind;

// Bounds the formula that a dimension may expand to.
constexpr int kFormulaBudget = 64;

Value read_shape(Value x) {
  const Value sizes = emit(make_node(slot::shape, {.x = x}), Type::kInt64, {x->ranked ? x.rank() : unknown_dim()});
  return x->ranked ? with_sizes(sizes, x.dims()) : sizes;
}

Value read_size(Value x, int64_t axis) { return gather(read_shape(x), constant(Ints{axis})); }

// A size as an int64 [1], from the model's inputs where possible: reading the shape of an intermediate tensor would
// stop it from being fused away. Failing that it comes from the shape of `nearby`, or is empty.
Value compute_size(Dim dim, Value nearby, int& budget) {
  if (is_known(dim)) return constant(Ints{dim});
  const Symbol symbol = symbols()[dim];
  if (symbol.kind == Kind::kInput) return read_size(symbol.input, symbol.arguments[0]);
  Value size;
  if (symbol.kind == Kind::kEither && --budget > 0) {
    Values terms;
    for (const Dim term : symbol.arguments) terms.push_back(compute_size(term, nearby, budget));
    if (std::ranges::count(terms, Value()) == 0) size = where(equal(terms[0], 0), terms[2], terms[1]);
  } else if (symbol.kind != Kind::kOpaque && --budget > 0) {
    const size_t terms = symbol.kind == Kind::kWindows ? 1 : symbol.arguments.size();
    for (size_t index = 0; index < terms; ++index) {
      const Value term = compute_size(symbol.arguments[index], nearby, budget);
      if (!term || !size) {
        if (!(size = term)) break;
      } else if (symbol.kind == Kind::kBroadcast) {
        size = where(equal(size, 1), term, size);
      } else if (symbol.kind == Kind::kMinimum) {
        size = minimum(size, term);
      } else {
        size = symbol.kind == Kind::kSum ? size + term : size * term;
      }
    }
    if (size && symbol.kind == Kind::kWindows) {
      const auto stride = static_cast<double>(symbol.arguments[2]);
      size = maximum((size + (static_cast<double>(symbol.arguments[1]) + stride)) / stride, 0);
    }
  }
  if (size) return with_sizes(size, {dim});
  const auto found = std::find(nearby.dims().begin(), nearby.dims().end(), dim);
  return found != nearby.dims().end() ? read_size(nearby, found - nearby.dims().begin()) : Value();
}

Value compute_sizes(const Dims& dims, Value nearby) {
  if (all_known(dims)) return constant(dims);
  Values sizes;
  for (const Dim dim : dims) {
    int budget = kFormulaBudget;
    sizes.push_back(compute_size(dim, nearby, budget));
    if (!sizes.back()) return {};
  }
  return concat(sizes, 0);
}

Value emit_view(Value x, Value sizes, bool copy_zeros, const ResultType& result) {
  // Only sizes that refer to the input's own depend on an earlier view.
  const Node* earlier = produced_by(x, kView);
  if (earlier != nullptr && sizes && !copy_zeros && all_known(x->dims) == all_known(earlier->inputs[0]->dims))
    x = earlier->inputs[0];
  if (x.type() == result.type && x->ranked && result.ranked && x.dims() == result.dims) return x;
  fb::ViewT params;
  params.copy_zeros = copy_zeros;
  const Value view = emit(make_node(slot::view, {.x = x, .sizes = sizes}, params), {result})[0];
  return x->sizes && x.type() == result.type ? with_sizes(view, *x->sizes) : view;
}

// A constant for Reshape, when at most one size is unknown and -1 can stand for it.
Value constant_sizes(Dims dims) {
  const auto unknown = std::count_if(dims.begin(), dims.end(), [](Dim dim) { return !is_known(dim); });
  if (unknown > 1 || (unknown == 1 && std::count(dims.begin(), dims.end(), 0) != 0)) return {};
  for (Dim& dim : dims) dim = std::max<Dim>(dim, -1);
  return constant(dims);
}

Value as_int64_vector(Value sizes) {
  if (!is_integer(sizes.type())) invalid("sizes must be integers, but are ", sizes.type());
  const Value wide = cast(sizes, Type::kInt64);
  return wide->ranked && wide.rank() == 1
             ? wide
             : emit_view(wide, constant(Ints{-1}), false,
                         {Type::kInt64, {wide->ranked ? dim_product(wide.dims()) : unknown_dim()}});
}

// With `copy_zeros`, a size that is computed as 0 copies the input's too. `sizes` is what is known of `asked`.
Dims with_computed_zeros(Value x, Value asked, Dims sizes) {
  const auto open = std::ranges::count_if(sizes, [](Dim size) { return size <= 0; });
  const bool fills_x = std::ranges::all_of(sizes, [](Dim size) { return size > 0 || is_symbol(size); }) &&
                       dim_product(sizes) == dim_product(x.dims());
  for (int64_t axis = 0; axis < std::min<int64_t>(std::ssize(sizes), x.rank()); ++axis) {
    Dim& size = sizes[static_cast<size_t>(axis)];
    if (!is_symbol(size) || is_zero_with(size, x.dim(axis))) continue;
    if (!fills_x) {
      size = dim_either(size, size, x.dim(axis));
    } else if (open > 1) {
      // Here x is empty, so the copy can fit only if yet another size is 0. Knowing the symbols is worth more.
      const Value is_zero = equal(Extent(pick(asked, 0, axis)).value, 0);
      require(~is_zero | equal(size_along(x, axis), 0),
              "a size is computed as 0, which copies one that is not: set allowzero");
    }
  }
  return sizes;
}

// The dimensions that Reshape's `sizes` give. `is_exact` says that they certainly have as many elements as x.
Dims reshaped_dims(Value x, Dims sizes, bool copy_zeros, bool& is_exact) {
  std::optional<size_t> inferred;
  is_exact = x->ranked;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    Dim& size = sizes[axis];
    if (size == 0 && copy_zeros) size = x->ranked && axis < x.dims().size() ? x.dims()[axis] : kAnyInteger;
    if (size == -1 && !inferred) {
      inferred = axis;
      size = 1;
    } else if (!is_known(size) && !is_symbol(size)) {
      size = unknown_dim();
      is_exact = false;
    }
  }
  if (!is_exact) {
    if (inferred) sizes[*inferred] = unknown_dim();
    return sizes;
  }
  const Dim total = dim_product(x.dims());
  const Dim rest = dim_product(sizes);
  if (inferred) {
    const std::optional<Dim> quotient = dim_quotient(total, rest);
    sizes[*inferred] = quotient ? *quotient : derived_dim("quotient", {total, rest});
    is_exact = quotient || (is_known(rest) && !is_known(total));
  } else {
    is_exact = total == rest;
  }
  return sizes;
}

}  // namespace

Extent::Extent(int64_t size) : value(constant(Ints{size})) {}

Extent::Extent(Value sizes) : value(as_int64_vector(sizes)) {}

Value shape(const std::vector<Extent>& extents) {
  Values pieces = {constant(Ints{})};
  for (const Extent& extent : extents) pieces.push_back(extent.value);
  return concat(pieces, 0);
}

Value shape_of(Value x) { return x->ranked ? compute_sizes(x.dims(), x) : read_shape(x); }

Value shape_of(Value x, int64_t begin, int64_t end) {
  const auto clamped = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  const auto first = x.dims().begin();
  return compute_sizes(Dims(first + clamped(begin), first + std::max(clamped(begin), clamped(end))), x);
}

Value size_along(Value x, int64_t axis) { return reshape(compute_sizes({x.dim(axis)}, x), constant(Ints{})); }

Value size_between(Value x, int64_t begin, int64_t end) {
  if (begin >= end) return scalar(Type::kInt64, 1);
  const Value last = size_along(x, end - 1);
  return begin + 1 == end ? last : size_between(x, begin, end - 1) * last;
}

Value reshape(Value x, Value sizes, bool copy_zeros) {
  sizes = as_int64_vector(sizes);
  std::optional<Dims> asked = sizes_of(sizes);
  if (!asked) return emit_view(x, sizes, copy_zeros, {x.type(), {}, false});
  if (copy_zeros && std::ranges::any_of(*asked, is_symbol)) asked = with_computed_zeros(x, sizes, *asked);
  bool is_exact = false;
  const Dims dims = reshaped_dims(x, *asked, copy_zeros, is_exact);
  const Value simpler = is_exact ? constant_sizes(dims) : Value();
  return emit_view(x, simpler ? simpler : sizes, copy_zeros && !simpler, {x.type(), dims});
}

Value view_as(Value x, const Dims& dims) {
  Value sizes = constant_sizes(dims);
  if (!sizes) sizes = compute_sizes(dims, x);
  return sizes ? emit_view(x, sizes, false, {x.type(), dims}) : Value();
}

Value size_from(Dim dim, const Values& tensors) {
  for (const Value tensor : tensors) {
    if (const Value size = tensor->ranked ? compute_sizes({dim}, tensor) : Value()) return size;
  }
  return {};
}

Value merge_axes(Value x, int64_t begin, int64_t end) {
  return reshape(x, {shape_of(x, 0, begin), size_between(x, begin, end), shape_of(x, end, x.rank())});
}

Value split_axis(Value x, int64_t axis, const std::vector<Extent>& sizes) {
  axis = x.axis(axis);
  return reshape(x, {shape_of(x, 0, axis), shape(sizes), shape_of(x, axis + 1, x.rank())});
}

Value squeeze(Value x, const Ints& axes) {
  std::vector<bool> dropped(x.dims().size());
  for (const int64_t axis : axes) {
    if (is_known(x.dim(axis)) && x.dim(axis) != 1)
      invalid("axis ", axis, " of shape ", describe(x.dims()), " does not have length 1");
    dropped[static_cast<size_t>(x.axis(axis))] = true;
  }
  Dims dims;
  for (size_t axis = 0; axis < dropped.size(); ++axis) {
    if (!dropped[axis]) dims.push_back(x.dims()[axis]);
  }
  return reshape(x, compute_sizes(dims, x));
}

Value unsqueeze(Value x, const Ints& axes) {
  const auto rank = x.rank() + static_cast<int64_t>(axes.size());
  std::vector<bool> added(static_cast<size_t>(rank));
  for (const int64_t axis : axes) {
    if (axis < -rank || axis >= rank || added[static_cast<size_t>((axis + rank) % rank)]) {
      invalid("axes ", axes, " are repeated or out of range for a result of rank ", rank);
    }
    added[static_cast<size_t>((axis + rank) % rank)] = true;
  }
  Dims dims;
  auto next = x.dims().begin();
  for (const bool is_added : added) dims.push_back(is_added ? 1 : *next++);
  return view_as(x, dims);
}

Value reinterpret(Value x, Type type) {
  if (size_of(type) != size_of(x.type())) invalid(x.type(), " and ", type, " differ in width");
  return type == x.type() ? x : emit_view(x, {}, false, {type, x->dims, x->ranked, x->alternatives});
}

}  // namespace mote::convert
