// Results for programs: one JSON object on one line. Every command's is here, since nlohmann/json
// is slow to compile.
#pragma once

#include <string>

#include "bregot/context.hpp"
#include "combine/summary.hpp"
#include "fit/fit.hpp"
#include "oracle/oracle.hpp"
#include "route/summary.hpp"
#include "run/run.hpp"
#include "run/settings.hpp"

namespace bregot::command {

std::string as_json(const RunSettings& settings, const Outcome& outcome);
std::string as_json(const FitSettings& settings, const FitOutcome& outcome);
std::string as_json(const OracleSettings& settings, const OracleOutcome& outcome);
std::string as_json(const CombineSettings& settings, const CombineOutcome& outcome);
std::string as_json(const Routed& outcome);
std::string as_json(const Capabilities& machine);

}  // namespace bregot::command
