builtin sbcl sbcl/system ::memview::sbcl::System
