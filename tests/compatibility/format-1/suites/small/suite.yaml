agent: {command: echo 2}
judge: adder
tasks:
  - {id: one, prompt: 1+1, check: ["true"]}
  - {id: two, prompt: 1+2, check: ["false"]}
