// What making a model smaller cost. Both warn, on standard error, of a large error.
#pragma once

#include "converter/convert.h"

namespace mote::cli {

// All of it, on standard output.
void print_report(const convert::Report& report);
// The outputs' errors, on standard error, for a command whose output is something else.
void note_errors(const convert::Report& report);

}  // namespace mote::cli
