// Arithmetic, comparisons, logic and bit operations.
#include "converter/builders/elementwise.h"
#include "converter/builders/movement.h"
#include "converter/builders/strings.h"
#include "converter/import/context.h"

namespace mote::convert {
namespace {

Value numbers(const Context& c, size_t input) {
  if (c[input].type() == Type::kBool) invalid("input ", input, " must hold numbers, but is bool");
  return c[input];
}

Value integers(const Context& c, size_t input) {
  if (!is_integer(c[input].type())) invalid("input ", input, " must hold integers, but is ", c[input].type());
  return c[input];
}

Value bools(const Context& c, size_t input) {
  if (c[input].type() != Type::kBool) invalid("input ", input, " must be bool, but is ", c[input].type());
  return c[input];
}

Value any_type(const Context& c, size_t input) { return c[input]; }

// Before opset 7, `axis` says which axis of the first operand the second one starts at.
Value aligned(const Context& c, Value second) {
  if (!c.flag("broadcast") || !c.attribute("axis")) return second;
  const int64_t missing = c[0].rank() - c[0].axis(c.integer("axis")) - second.rank();
  if (missing < 0) invalid("input 1, of rank ", second.rank(), ", does not fit at axis ", c.integer("axis"));
  Ints axes;
  for (int64_t i = 0; i < missing; ++i) axes.push_back(second.rank() + i);
  return axes.empty() ? second : unsqueeze(second, axes);
}

template <Value kFunction(Operand, Operand), Value kInput(const Context&, size_t) = numbers>
Results binary(Context& c) {
  return kFunction(kInput(c, 0), aligned(c, kInput(c, 1)));
}

template <Value kFunction(Operand, Operand)>
Value combine_all(const Context& c) {
  Value result = numbers(c, 0);
  for (size_t i = 1; i < c.inputs.size(); ++i) result = kFunction(result, numbers(c, i));
  return result;
}

Results power(Context& c) { return pow(numbers(c, 0), aligned(c, numbers(c, 1))); }
Results sum(Context& c) { return combine_all<(operator+)>(c); }
Results mean(Context& c) { return combine_all<(operator+)>(c) / static_cast<double>(c.inputs.size()); }
Results largest(Context& c) { return combine_all<maximum>(c); }
Results smallest(Context& c) { return combine_all<minimum>(c); }
Results mod(Context& c) { return c.flag("fmod") ? binary<remainder>(c) : binary<modulo>(c); }

Results bit_shift(Context& c) {
  if (!c.attribute("direction")) invalid("the attribute \"direction\" is required");
  return c.choice("direction", {"LEFT", "RIGHT"}) == 0 ? binary<shift_left, integers>(c)
                                                       : binary<shift_right, integers>(c);
}

Results lower_equal(Context& c) {
  if (c.item(0).is_strings()) return equal_strings(c.item(0), c.item(1));
  return binary<equal, any_type>(c);
}

Results lower_is_inf(Context& c) {
  return is_inf(c.floats(0), c.flag("detect_negative", true), c.flag("detect_positive", true));
}

constexpr const char* kOldArithmetic = "axis broadcast consumed_inputs";
constexpr const char* kOldBinary = "axis broadcast";
constexpr const char* kOld = "consumed_inputs";
constexpr Wrap kPlain = Wrap::kNothing;

const OperatorTable kOperators = {
    {"Add", 1, kOldArithmetic, kPlain, binary<(operator+)>},
    {"Add", 7, "", kPlain, binary<(operator+)>},
    {"Sub", 1, kOldArithmetic, kPlain, binary<(operator-)>},
    {"Sub", 7, "", kPlain, binary<(operator-)>},
    {"Mul", 1, kOldArithmetic, kPlain, binary<(operator*)>},
    {"Mul", 7, "", kPlain, binary<(operator*)>},
    {"Div", 1, kOldArithmetic, kPlain, binary<(operator/)>},
    {"Div", 7, "", kPlain, binary<(operator/)>},
    {"Pow", 1, kOldBinary, kPlain, power},
    {"Pow", 7, "", kPlain, power},
    {"Mod", 10, "fmod", kPlain, mod},
    {"Sum", 1, kOld, Wrap::kInFloat32, sum},
    {"Mean", 1, kOld, Wrap::kInFloat32, mean},
    {"Max", 1, kOld, Wrap::kInFloat32, largest},
    {"Min", 1, kOld, Wrap::kInFloat32, smallest},
    {"Neg", 1, kOld, kPlain, [](Context& c) -> Results { return -numbers(c, 0); }},
    {"Abs", 1, kOld, kPlain, [](Context& c) -> Results { return abs(numbers(c, 0)); }},
    {"Sign", 9, "", kPlain, [](Context& c) -> Results { return sign(numbers(c, 0)); }},

    {"Equal", 1, kOldBinary, kPlain, lower_equal},
    {"Equal", 7, "", kPlain, lower_equal},
    {"Less", 1, kOldBinary, kPlain, binary<less>},
    {"Less", 7, "", kPlain, binary<less>},
    {"Greater", 1, kOldBinary, kPlain, binary<greater>},
    {"Greater", 7, "", kPlain, binary<greater>},
    {"LessOrEqual", 12, "", kPlain, binary<less_equal>},
    {"GreaterOrEqual", 12, "", kPlain, binary<greater_equal>},
    {"IsNaN", 9, "", kPlain, [](Context& c) -> Results { return is_nan(c.floats(0)); }},
    {"IsInf", 10, "detect_negative detect_positive", kPlain, lower_is_inf},
    {"Where", 9, "", Wrap::kMovesElements, [](Context& c) -> Results { return where(c[0], c[1], c[2]); }},

    {"And", 1, kOldBinary, kPlain, binary<(operator&), bools>},
    {"And", 7, "", kPlain, binary<(operator&), bools>},
    {"Or", 1, kOldBinary, kPlain, binary<(operator|), bools>},
    {"Or", 7, "", kPlain, binary<(operator|), bools>},
    {"Xor", 1, kOldBinary, kPlain, binary<(operator^), bools>},
    {"Xor", 7, "", kPlain, binary<(operator^), bools>},
    {"Not", 1, "", kPlain, [](Context& c) -> Results { return ~bools(c, 0); }},
    {"BitwiseAnd", 18, "", kPlain, binary<(operator&), integers>},
    {"BitwiseOr", 18, "", kPlain, binary<(operator|), integers>},
    {"BitwiseXor", 18, "", kPlain, binary<(operator^), integers>},
    {"BitwiseNot", 18, "", kPlain, [](Context& c) -> Results { return ~integers(c, 0); }},
    {"BitShift", 11, "direction", kPlain, bit_shift},
};

}  // namespace
}  // namespace mote::convert
