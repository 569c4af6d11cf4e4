import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    chaiConfig: { truncateThreshold: 400 },
    include: ['test/**/*.test.ts'],
    testTimeout: 120_000,
    hookTimeout: 300_000,
    // No test may reach a real cluster through the user's own settings.
    env: { KUBECONFIG: '/dev/null', KUBERNETES_SERVICE_HOST: '', KUBERNETES_SERVICE_PORT: '' },
  },
});
