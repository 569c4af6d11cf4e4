FROM node:22-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-slim
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
# kubeadm's static pod runs the command `kube-scheduler`.
RUN ln -s /app/dist/cli/main.js /usr/local/bin/tutti && ln -s /app/dist/cli/main.js /usr/local/bin/kube-scheduler
# No USER, as in kube-scheduler's image: only root may read kubeadm's scheduler.conf. The chart sets its own user.
ENTRYPOINT ["tutti"]
