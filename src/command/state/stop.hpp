// Turns Ctrl-C and its like into the end of the table, so that the state keeps what was learned.
#pragma once

#include <string>

#include "table/time_order.hpp"

namespace bregot::command {

/// From now on SIGINT, SIGTERM and SIGHUP ask for a stop, and end any wait for more of `table`, a
/// path. One more, a second later, takes its usual course.
void stop_on_signals(const std::string& table);

/// The signal that asked for a stop, or 0.
int stop_signal();

/// `TimeOrder::next`, but false after such a signal, which may have cut a row short.
bool next_unless_stopped(TimeOrder& rows);

/// Throws after such a signal, for a run that has nothing to keep yet.
void give_up_if_stopped();

/// If there was such a signal, ends the process by it.
void obey_stop();

}  // namespace bregot::command
