#pragma once

#include <gtest/gtest.h>

#include <string>

#include "graph/graph.h"

namespace tir2cl::testing {

/// The only function of `text`.
ir::Function parsed(const std::string& text);

/// The function `main(signature)`, whose indented `body` starts with a line break.
ir::Function parsed(const std::string& signature, const std::string& body);

/// Whether the graph is valid and the same formula as the function, at several values of any symbolic sizes.
::testing::AssertionResult agrees(const graph::Graph& graph, const ir::Function& function);

/// A line break, and then each stage as text and each opaque launch as `opaque: reason`.
std::string outline(const graph::Graph& graph);

/// The outline of the raised function. Fails the test unless the graph agrees with the function.
std::string raised(const std::string& signature, const std::string& body);

}  // namespace tir2cl::testing
