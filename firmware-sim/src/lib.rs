//! Boards, and the engines that run a model on them.
