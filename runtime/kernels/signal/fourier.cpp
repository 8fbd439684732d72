// The forward discrete Fourier transform of each row of x, which is real [..., N, 1] or complex [..., N, 2], in time
// N log N for every N. The output is complex.
#include "format/contracts/indexing.h"
#include "runtime/core/step.h"
#include "runtime/math/float64.h"
#include "runtime/simd/vector.h"

namespace mote {
namespace {

constexpr double kPi = 3.14159265358979323846;
// A pass costs its radix in products an element. Past this, a convolution of power-of-two length is cheaper.
constexpr size_t kLargestRadix = 101;

struct Complex {
  double re;
  double im;
};

Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
Complex conjugate(Complex a) { return {a.re, -a.im}; }
bool is_finite(Complex a) { return __builtin_isfinite(a.re) && __builtin_isfinite(a.im); }

// e^(-2 pi i k / n).
MOTE_NOINLINE Complex root_of_unity(uint64_t k, size_t n) {
  const double angle = 2 * kPi * static_cast<double>(static_cast<size_t>(k % n)) / static_cast<double>(n);
  return {f64::cosine(angle), -f64::sine(angle)};
}

// The length of the fast transforms that serve rows of length n.
size_t working_length(size_t n) {
  size_t rest = n;
  for (size_t radix = 2; radix <= kLargestRadix && rest > 1; ++radix) {
    while (rest % radix == 0) rest /= radix;
  }
  if (rest <= 1) return n;
  size_t length = 1;
  while (length < 2 * n - 1) length *= 2;
  return length;
}

// A self-sorting mixed-radix transform. Before each pass, `data` is [done, n / done]: column r holds the transform of
// the elements r, r + n / done, and so on.
struct FastTransform {
  void apply(Complex* data) const {
    Complex* from = data;
    Complex* to = spare;
    for (size_t done = 1, radix = 2; done < n; done *= radix) {
      while (n / done % radix != 0) ++radix;
      if (radix == 2) {
        join_pairs(from, done, to);
      } else {
        join(from, done, radix, to);
      }
      Complex* const written = to;
      to = from;
      from = written;
    }
    if (from != data) __builtin_memcpy(data, from, n * sizeof(Complex));
  }

  MOTE_NOINLINE void join(const Complex* from, size_t done, size_t radix, Complex* to) const {
    const size_t columns = n / done / radix;
    for (size_t k = 0; k < done * radix; ++k) {
      const Complex* terms = from + k % done * radix * columns;
      for (size_t column = 0; column < columns; ++column) {
        Complex sum = terms[column];
        for (size_t j = 1, power = 0; j < radix; ++j) {
          power += k * columns;
          if (power >= n) power -= n;
          sum = sum + terms[j * columns + column] * roots[power];
        }
        *to++ = sum;
      }
    }
  }

  // With a radix of 2, one product serves two results.
  MOTE_NOINLINE void join_pairs(const Complex* from, size_t done, Complex* to) const {
    const size_t columns = n / done / 2;
    Complex* upper = to + n / 2;
    for (size_t k = 0; k < done; ++k, from += columns) {
      const Complex root = roots[k * columns];
      for (const Complex* end = from + columns; from != end; ++from) {
        const Complex even = from[0];
        const Complex odd = from[columns] * root;
        *to++ = even + odd;
        *upper++ = {even.re - odd.re, even.im - odd.im};
      }
    }
  }

  size_t n;
  Complex* roots;
  Complex* spare;
};

// Bluestein's identity, 2jk = j² + k² - (k - j)², makes any transform a convolution with a chirp.
struct ChirpTransform {
  void set_up(const FastTransform& fast) const {
    __builtin_memset(filter, 0, fast.n * sizeof(Complex));
    for (size_t j = 0; j < n; ++j) {
      chirp[j] = root_of_unity(uint64_t{j} * j, 2 * n);
      filter[j] = filter[(fast.n - j) % fast.n] = conjugate(chirp[j]) * Complex{1 / static_cast<double>(fast.n), 0};
    }
    fast.apply(filter);
  }

  void apply(const FastTransform& fast, Complex* data) const {
    for (size_t j = 0; j < fast.n; ++j) work[j] = j < n ? data[j] * chirp[j] : Complex{};
    fast.apply(work);
    for (size_t j = 0; j < fast.n; ++j) work[j] = conjugate(work[j] * filter[j]);
    fast.apply(work);
    for (size_t k = 0; k < n; ++k) data[k] = conjugate(work[k]) * chirp[k];
  }

  size_t n;
  Complex* filter;
  Complex* work;
  Complex* chirp;
};

struct Term {
  Complex value;
  uint64_t place;
};

// A fast transform would mix NaN and infinities otherwise than the definition does. Beside them, the finite terms do
// not matter. Returns false, having done nothing, when every element is finite.
bool transform_if_not_finite(Complex* data, size_t n, Term* terms) {
  size_t count = 0;
  for (uint32_t j = 0; j < n; ++j) {
    if (!is_finite(data[j])) terms[count++] = {data[j], j};
  }
  for (size_t k = 0; count > 0 && k < n; ++k) {
    Complex sum{};
    for (size_t i = 0; i < count && !(__builtin_isnan(sum.re) && __builtin_isnan(sum.im)); ++i) {
      sum = sum + terms[i].value * root_of_unity(terms[i].place * k, n);
    }
    data[k] = sum;
  }
  return count > 0;
}

bool prepare(Step& step) {
  const Tensor& x = step.in(0);
  if (!step.expect(0, Type::kFloat64)) return false;
  if (x.rank < 2 || x.dim_from_end(0) < 1 || x.dim_from_end(0) > 2) return step.malformed();
  Shape shape = x;
  shape.dims[x.rank - 1] = 2;
  const auto n = static_cast<size_t>(x.dim_from_end(1));
  const uint64_t length = working_length(n);
  // The roots, and then room for a pass or for every element as a Term; a chirp needs more than either.
  return step.set_output(0, x.type, shape) &&
         step.reserve((length == n ? 3 * length : 4 * length + n) * sizeof(Complex));
}

bool run(const Step& step, uint32_t, uint32_t) {
  const auto n = static_cast<size_t>(step.in(0).dim_from_end(1));
  const size_t length = working_length(n);
  auto* scratch = reinterpret_cast<Complex*>(step.scratch);
  const FastTransform fast{length, scratch, scratch + length};
  for (size_t k = 0; k < length; ++k) fast.roots[k] = root_of_unity(k, length);
  ChirpTransform chirp{};
  if (length != n) {
    chirp = {n, scratch + 2 * length, scratch + 3 * length, scratch + 4 * length};
    chirp.set_up(fast);
  }
  const auto parts = static_cast<size_t>(step.in(0).dim_from_end(0));
  const double* x = step.in(0).as<const double>();
  for (size_t offset = 0, total = step.out().count() / 2; offset < total; offset += n) {
    Complex* out = step.out().as<Complex>() + offset;
    for (size_t j = 0; j < n; ++j, x += parts) out[j] = {x[0], parts == 2 ? x[1] : 0};
    if (transform_if_not_finite(out, n, reinterpret_cast<Term*>(fast.spare))) continue;
    if (length == n) {
      fast.apply(out);
    } else {
      chirp.apply(fast, out);
    }
  }
  return true;
}

}  // namespace

MOTE_KERNEL(fourier_f64, prepare, run);

}  // namespace mote
