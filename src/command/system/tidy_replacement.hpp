#pragma once

#include "src/core/files/replacement.hpp"

namespace bregot::command {

/// Also removes its temporary name on a fatal signal, whose handler a library must not install.
class TidyReplacement : public detail::Replacement {
 public:
  TidyReplacement(std::string path, detail::Contents contents, Writers writers = Writers::many);
  ~TidyReplacement();
};

}  // namespace bregot::command
