// Products of row-major matrices of float64, or of integers, which wrap. Sums start at zero and go in order of depth.
#include "runtime/product/table.h"

namespace mote {
namespace {

template <class T>
struct Wide {
  using Vector = VectorOf<T, sizeof(Floats) / sizeof(T)>;
  static constexpr size_t kInVector = sizeof(Vector) / sizeof(T);
  static constexpr size_t kWidth = 2 * kInVector;

  static MOTE_INLINE Vector repeated(T value) { return value - Vector{}; }

  static size_t stream(const Product& product, const Weights& weights, size_t begin, size_t end, void* out) {
    const size_t whole = (end - begin) / kWidth * kWidth;
    T* sums = static_cast<T*>(out);
    __builtin_memset(sums, 0, whole * sizeof(T));
    for (size_t k = 0; k < weights.depth; ++k) {
      const Vector a = repeated(product.row<T>(0)[k]);
      const T* from = weights.as<T>() + k * weights.row_stride + begin;
      for (size_t j = 0; j < whole; j += kInVector)
        store(sums + j, load<Vector>(sums + j) + a * load<Vector>(from + j));
    }
    return begin + whole;
  }

  static const void* read_panel(const Weights& weights, size_t column, size_t width) {
    const T* from = weights.as<T>() + column;
    for (T *to = static_cast<T*>(weights.expanded), *end = to + weights.depth * kWidth; to != end;
         to += kWidth, from += weights.row_stride) {
      if (width == kWidth) __builtin_memcpy(to, from, kWidth * sizeof(T));
      for (size_t j = 0; width < kWidth && j < kWidth; ++j) to[j] = j < width ? from[j] : 0;
    }
    return weights.expanded;
  }

  static void multiply_panel(const Product& product, const Weights& weights, const void* panel, size_t /*column*/,
                             size_t width, void* out) {
    for (size_t first = 0; first < product.row_count; first += kTileRows) {
      Vector sums[kTileRows][2] = {};
      const T* rows[kTileRows];
      for (size_t i = 0; i < kTileRows; ++i) rows[i] = product.row<T>(first + i);
      for (const T *b = static_cast<const T*>(panel), *end = b + kWidth * weights.depth; b != end;
           b = opaque(b + kWidth)) {
#pragma GCC unroll 4
        for (size_t i = 0; i < kTileRows; ++i) {
          const Vector a = repeated(*rows[i]++);
          sums[i][0] += a * load<Vector>(b);
          sums[i][1] += a * load<Vector>(b + kInVector);
        }
      }
      T results[kTileRows][kWidth];
      __builtin_memcpy(results, sums, sizeof sums);
      for (size_t i = 0; i < min(kTileRows, product.row_count - first); ++i) {
        T* to = static_cast<T*>(out) + (first + i) * product.out_stride;
        for (size_t j = 0; j < width; ++j) to[j] = results[i][j];
      }
    }
  }

  static constexpr ProductKernels kKernels = {kWidth, sizeof(T), 1, nullptr, stream, read_panel, multiply_panel};
};

}  // namespace

constinit const Float64Matrix kVectorFloat64Matrix = {Wide<double>::kKernels};
constinit const Int32Matrix kVectorInt32Matrix = {Wide<uint32_t>::kKernels};
constinit const Int64Matrix kVectorInt64Matrix = {Wide<uint64_t>::kKernels};

}  // namespace mote
