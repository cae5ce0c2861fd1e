autoload fix/fix fix unfix
