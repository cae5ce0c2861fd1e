autoload reports/regions regions
autoload reports/threads threads
autoload reports/dump dump
autoload reports/whatis whatis
autoload reports/stack stack
