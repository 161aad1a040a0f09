// Derives the matrices of Winograd's algorithm from polynomial interpolation. The weights are the coefficients of a
// polynomial, which is evaluated at a few nodes and at infinity. The input matrix has, for each node, the coefficients
// of the polynomial whose roots are all the other nodes. For the nodes 0, 1 and -1, the row of 1 is x (x + 1).

#include "graph/rewrite/toom_cook.h"

#include <cmath>
#include <utility>

namespace tir2cl::graph {
namespace {

/// The coefficients, from the constant one up, and padded with zeros to `length`.
std::vector<double> with_roots(const std::vector<double>& roots, size_t length) {
  std::vector<double> coefficients(length);
  coefficients[0] = 1;
  for (const double root : roots) {
    double lower = 0;
    for (double& coefficient : coefficients) coefficient = std::exchange(lower, coefficient) - root * coefficient;
  }
  return coefficients;
}

}  // namespace

ToomCook toom_cook(int64_t points, int64_t taps) {
  // With the usual 1 and 2 in place of 3/4 and 3/2, the errors of six points are twice as large on average, and four
  // times as large at worst.
  const std::vector<double> nodes =
      points == 4 ? std::vector{0.0, 1.0, -1.0} : std::vector{0.0, 0.75, -0.75, 1.5, -1.5};
  const size_t size = nodes.size() + 1;
  ToomCook result;
  result.filter.assign(size, std::vector<double>(taps));
  result.output.assign(points - taps + 1, std::vector<double>(size));
  for (size_t i = 0; i < nodes.size(); ++i) {
    std::vector<double> others = nodes;
    std::erase(others, nodes[i]);
    result.input.push_back(with_roots(others, size));
    double& divisor = result.divisors.emplace_back(1);
    for (const double other : others) divisor *= nodes[i] - other;
    for (size_t power = 0; power < result.filter[i].size(); ++power)
      result.filter[i][power] = std::pow(nodes[i], power);
    for (size_t power = 0; power < result.output.size(); ++power) result.output[power][i] = std::pow(nodes[i], power);
  }
  result.input.push_back(with_roots(nodes, size));
  result.divisors.push_back(1);
  result.filter.back().back() = 1;
  result.output.back().back() = 1;
  return result;
}

}  // namespace tir2cl::graph
