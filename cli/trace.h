#pragma once

#include "converter/host/session.h"

namespace mote::cli {

// As Session::run, and prints which node first made a NaN or an infinity.
std::vector<convert::Session::Parts> run_traced(convert::Session& session,
                                                const std::vector<convert::Session::Parts>& inputs);

}  // namespace mote::cli
