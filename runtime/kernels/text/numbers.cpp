// Casts between a vector of numbers and a table of their decimal spellings.
#include "format/contracts/text.h"
#include "runtime/kernels/text/text.h"

namespace mote {
namespace {

// Enough for -9223372036854775808.
constexpr int32_t kWidth = 20;
// Floats are written as printf's %.8g does.
constexpr int kSignificantDigits = 8;

// Correctly rounded while `power` is at most 22 either way, since those powers of ten are exact.
double times_power_of_ten(double x, int power) {
  while (power != 0) {
    double factor = 1;
    const int part = min(power < 0 ? -power : power, 22);
    for (int i = 0; i < part; ++i) factor *= 10;
    x = power < 0 ? x / factor : x * factor;
    power += power < 0 ? part : -part;
  }
  return x;
}

// Takes `word`, in either case, off the front of `text`.
bool take(Text& text, const char* word) {
  Text rest = text;
  for (; *word != 0; ++word, ++rest.begin) {
    if (rest.size() == 0 || (*rest.begin | (*word >= 'a' ? 0x20 : 0)) != *word) return false;
  }
  text = rest;
  return true;
}

// True for a minus.
bool take_sign(Text& text) { return !take(text, "+") && take(text, "-"); }

bool at_digit(Text text) { return text.size() != 0 && *text.begin >= '0' && *text.begin <= '9'; }

// digits * 10^power.
struct Decimal {
  uint64_t digits = 0;
  int64_t power = 0;
};

bool take_decimal(Text& text, Decimal& number) {
  bool any = false;
  bool full = false;
  for (bool fraction = false; at_digit(text) || !fraction;) {
    if (!at_digit(text)) {
      if (!take(text, ".")) break;
      fraction = true;
      continue;
    }
    const unsigned digit = *text.begin++ - '0';
    any = true;
    full = full || number.digits > (UINT64_MAX - digit) / 10;
    if (!full) number.digits = number.digits * 10 + digit;
    number.power += int{full} - int{fraction};
  }
  if (!any || !take(text, "e")) return any;
  const bool negative = take_sign(text);
  if (!at_digit(text)) return false;
  int32_t power = 0;
  while (at_digit(text)) power = min<int32_t>(power * 10 + (*text.begin++ - '0'), 100000000);
  number.power += negative ? -power : power;
  return true;
}

bool take_magnitude(Text& text, double& out) {
  Decimal number;
  if (take(text, "nan")) {
    out = __builtin_nan("");
  } else if (take(text, "infinity") || take(text, "inf")) {
    out = __builtin_inf();
  } else if (take_decimal(text, number)) {
    const int64_t power = min<int64_t>(max<int64_t>(number.power, -400), 400);
    out = times_power_of_ten(static_cast<double>(number.digits), static_cast<int>(power));
  } else {
    return false;
  }
  return true;
}

// Drops a fraction. Unsigned, so that one kernel serves both 64-bit types.
bool take_magnitude(Text& text, uint64_t& out) {
  Decimal number;
  if (!take_decimal(text, number)) return false;
  for (out = number.digits; number.power < 0 && out != 0; ++number.power) out /= 10;
  for (; number.power > 0 && out != 0; --number.power) {
    if (out > UINT64_MAX / 10) return false;
    out *= 10;
  }
  return true;
}

template <Type kType>
bool prepare_parse(Step& step) {
  return step.expect(0, Type::kUInt8, 2) && step.set_output(0, kType, Shape().push(step.in(0).dims[0]));
}

template <class T>
bool run_parse(const Step& step, uint32_t /*begin*/, uint32_t /*end*/) {
  for (int32_t row = 0; row < step.out().dims[0]; ++row) {
    Text text = text_of_row(step.in(0), row);
    while (text.size() != 0 && is_space(*text.begin)) ++text.begin;
    while (text.size() != 0 && is_space(text.end[-1])) --text.end;
    const bool negative = take_sign(text);
    T magnitude = 0;
    if (!take_magnitude(text, magnitude) || text.size() != 0) {
      return step.fail("string % is not a number that the type can hold", row);
    }
    step.out().as<T>()[row] = negative ? -magnitude : magnitude;
  }
  return true;
}

// At least `count` digits, with a point before the last `decimals`.
uint8_t* write_digits(uint8_t* out, uint64_t number, int count, int decimals) {
  int needed = 1;
  for (uint64_t rest = number; rest >= 10; rest /= 10) ++needed;
  count = max(count, needed);
  uint8_t* const end = out + count + (decimals > 0 ? 1 : 0);
  out = end;
  for (int i = 0; i < count; ++i, number /= 10) {
    if (i == decimals && i > 0) *--out = '.';
    *--out = static_cast<uint8_t>('0' + number % 10);
  }
  return end;
}

void write(uint8_t* out, uint64_t number) { write_digits(out, number, 1, 0); }

void write(uint8_t* out, int64_t number) {
  if (number < 0) *out++ = '-';
  write(out, number < 0 ? -static_cast<uint64_t>(number) : static_cast<uint64_t>(number));
}

uint64_t round_to_even(double x) { return static_cast<uint64_t>((x + 0x1p52) - 0x1p52); }

void write(uint8_t* out, double number) {
  if (number == number && __builtin_signbit(number)) *out++ = '-';
  number = __builtin_fabs(number);
  if (number != number || number == __builtin_inf()) {
    __builtin_memcpy(out, number != number ? "NaN" : "INF", 3);
    return;
  }
  int power = 0;
  for (double rest = number; rest >= 10; rest /= 10) ++power;
  for (double rest = number; rest < 1 && rest != 0; rest *= 10) --power;
  uint64_t digits = round_to_even(times_power_of_ten(number, kSignificantDigits - 1 - power));
  if (digits >= 100000000) {
    digits /= 10;
    ++power;
  }
  const bool scientific = power < -4 || power >= kSignificantDigits;
  int decimals = kSignificantDigits - 1 - (scientific ? 0 : power);
  for (; decimals > 0 && digits % 10 == 0; --decimals) digits /= 10;
  out = write_digits(out, digits, decimals + 1, decimals);
  if (!scientific) return;
  *out++ = 'e';
  *out++ = power < 0 ? '-' : '+';
  write_digits(out, power < 0 ? -power : power, 2, 0);
}

template <class T>
bool prepare_format(Step& step) {
  return step.expect(0, kTypeOf<T>, 1) && step.set_output(0, Type::kUInt8, Shape(step.in(0)).push(kWidth));
}

template <class T>
bool run_format(const Step& step, uint32_t /*begin*/, uint32_t /*end*/) {
  clear(step.out());
  for (size_t i = 0; i < step.in(0).count(); ++i) write(step.out().as<uint8_t>() + i * kWidth, step.in(0).as<T>()[i]);
  return true;
}

}  // namespace

MOTE_KERNEL(parse_f64, prepare_parse<Type::kFloat64>, run_parse<double>);
MOTE_KERNEL(parse_i64, prepare_parse<Type::kInt64>, run_parse<uint64_t>);
MOTE_KERNEL(format_f64, prepare_format<double>, run_format<double>);
MOTE_KERNEL(format_i64, prepare_format<int64_t>, run_format<int64_t>);
MOTE_KERNEL(format_u64, prepare_format<uint64_t>, run_format<uint64_t>);

}  // namespace mote
