#include "src/streams/route_log/requests.hpp"

namespace bregot {
namespace {

Router taught(const detail::route_log::Requests& requests) {
  Router router = requests.live_router();
  requests.teach_all(router);
  return router;
}

}  // namespace

Router warm_router(const std::vector<RouterModel>& models, const RouteLog& log,
                   const RouteOptions& options) {
  return taught({models, log, options});
}

Router warm_router(const std::vector<RouterModel>& models, const RouteTable& table,
                   const RouteOptions& options) {
  return taught({models, table, options});
}

}  // namespace bregot
