// Works in one of Boost's fibers, whose first frame is made by hand in assembly.
#include <boost/context/fiber.hpp>

#include "chain.h"

int main() {
  boost::context::fiber([](boost::context::fiber&& home) {
    outer_step();
    return std::move(home);
  }).resume();
}
