// Kernels for text and classical machine learning. A table of strings is uint8 [rows, longest], padded with zeros.
#pragma once

#include "format/contract.h"

namespace mote {

// Finds keys [N, width] in a table [M, any width] of the same type, whose rows are sorted by their bytes. The narrower
// of two rows counts as padded with zeros. Gives int32 [N] places in the table, M for a key that is not there.
MOTE_CONTRACT(kFindKeys, None, (keys, table));
MOTE_SLOTS(kFindKeys, lookup);
// Features [N, F]; Tree [trees, 3]; Fork [forks, 3], at least one; the forks' thresholds; the leaves' values. Gives
// [N, targets], infinite where no leaf gave a minimum or maximum a value.
MOTE_CONTRACT(kTrees, Trees, (features, trees, forks, thresholds, leaves), .shape_inputs = input_set(trees, forks));
MOTE_SLOTS(kTrees, trees_f32, trees_f64);
// Gives uint8 [rows, most pieces, longest piece], and int64 [rows] counts of pieces.
MOTE_CONTRACT(kSplitText, SplitText, (table), .shape_inputs = input_set(table));
MOTE_SLOTS(kSplitText, split_text);
// The rules are int32 [ranges, 4], in ascending order.
MOTE_CONTRACT(kMapCharacters, None, (table, rules));
MOTE_SLOTS(kMapCharacters, map_characters);
MOTE_CONTRACT(kCastText, None, (x));
MOTE_SLOTS(kCastText, parse_f64, parse_i64, format_f64, format_i64, format_u64);

}  // namespace mote
