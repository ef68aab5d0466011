#include "hub/url.h"

#include <gtest/gtest.h>

namespace rushlight::hub {
namespace {

// The token is sent where, and only where, the origin is the hub's.
TEST(Url, AnOriginIsSchemeHostAndPort) {
  const std::string hub = origin_of("https://hub.example");
  EXPECT_EQ(origin_of("https://user:password@hub.example:443/file?signature=1"), hub);
  for (const char* other : {"http://hub.example:443", "https://hub.example:444", "https://cdn.hub.example",
                            "https://hub.example.other.example", "https://hub.example@other.example"}) {
    EXPECT_NE(origin_of(other), hub) << other;
  }
}

}  // namespace
}  // namespace rushlight::hub
