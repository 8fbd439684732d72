#include "format/contracts/text.h"
#include "runtime/core/step.h"

namespace mote {
namespace {

bool prepare(Step& step) {
  if (!step.has(kFindKeys.keys)) return step.malformed();
  const Tensor& rows = step.in(kFindKeys.keys);
  return step.expect(kFindKeys.keys, rows.type, 2) && step.expect(kFindKeys.table, rows.type, 2) &&
         step.set_output(0, Type::kInt32, Shape().push(rows.dims[0]));
}

int compare(const uint8_t* a, size_t a_bytes, const uint8_t* b, size_t b_bytes) {
  for (size_t i = 0; i < a_bytes || i < b_bytes; ++i) {
    const int difference = (i < a_bytes ? a[i] : 0) - (i < b_bytes ? b[i] : 0);
    if (difference != 0) return difference;
  }
  return 0;
}

int32_t place_of(const uint8_t* row, size_t row_bytes, const Tensor& table) {
  const size_t entry_bytes = table.dims[1] * size_of(table.type);
  for (int32_t low = 0, high = table.dims[0]; low < high;) {
    const int32_t middle = low + (high - low) / 2;
    const int order = compare(row, row_bytes, table.as<uint8_t>() + middle * entry_bytes, entry_bytes);
    if (order == 0) return middle;
    if (order < 0) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return table.dims[0];
}

bool run(const Step& step, uint32_t /*begin*/, uint32_t /*end*/) {
  const Tensor& rows = step.in(kFindKeys.keys);
  const size_t row_bytes = rows.dims[1] * size_of(rows.type);
  for (int32_t i = 0; i < rows.dims[0]; ++i) {
    step.out().as<int32_t>()[i] = place_of(rows.as<uint8_t>() + i * row_bytes, row_bytes, step.in(kFindKeys.table));
  }
  return true;
}

}  // namespace

MOTE_KERNEL(lookup, prepare, run);

}  // namespace mote
